"""A kernel as PTX, the assembly language of NVIDIA's GPUs. Making it needs no GPU and no CUDA.

A kernel is already LLVM code that allocates nothing, and llvmlite has a back end for PTX. So it
needs only an entry point, which starts a thread for each row and describes the arrays to numba.
"""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import callconv
from numba.core.registry import cpu_target

from folkzoo.errors import InputError

from ..compiling.cache import entry_for, load_entry, save_entry
from ..compiling.jit import llvm_code
from ..compiling.shared import DIRECTORY
from ..compiling.status import counted_as_compiling
from ..compiling.target import THREAD

ENTRY = "entry"
"""Its parameters are 64-bit words: the number of threads, the address of the shared tables'
directory, and then each number of the kernel's, or each array's address and length."""

_FILE = "kernel.ptx"
_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_GPU = "sm_60"  # the driver assembles PTX for any later one
_WORD, _POINTER = ir.IntType(64), ir.PointerType()
_SUCCESSES = callconv.RETCODE_OK, callconv.RETCODE_NONE

_HOST_TARGET = re.compile(r'^target (triple|datalayout).*|"target-(cpu|features)"="[^"]*"', re.M)
# The back end has no library of functions, and ends the process if it is asked for one.
_NEEDS_A_LIBRARY = re.compile(
    r"(?!llvm\.)|llvm\.(x86|aarch64|a?(sin|cos|tan)h?|atan2|sincos|exp\d*|log\d*|pow|ldexp|frexp)\."
)
_COPY = re.compile(
    r"(?:tail )?call void (@llvm\.mem(?:cpy|set)\S+)\((ptr [^,]*), ([^,]*), i64 (\d+), i1 false\).*"
)
_BYTES_AT_ONCE = 32


class NeedsHostError(InputError):
    """A kernel that cannot run on a device."""


class ArrayKind(NamedTuple):
    """All that a kernel's code knows of an array, which is contiguous."""

    dtype: np.dtype[Any]
    row_shape: tuple[int, ...]


Kinds = tuple[Any, ...]
"""For each argument: an `ArrayKind`, `int`, `float`, or a tuple of those."""


def ptx_of(function: Callable[..., Any], kinds: Kinds) -> str:
    """The PTX of a kernel that loops over `own_rows`, from the disk cache if it is there."""
    signature = tuple(map(_numba_type, kinds))
    with counted_as_compiling():
        codegen = cpu_target.target_context.codegen()
        entry = entry_for(function, signature, codegen, kinds, Path(__file__).read_bytes())
        ptx = load_entry(entry, lambda folder: (folder / _FILE).read_text())
    if ptx is not None:
        return ptx
    rules, symbol = llvm_code(function, signature)
    with counted_as_compiling():
        made = _assembled(rules, _entry_point(rules.get_function(symbol), kinds))
    save_entry(entry, lambda folder: (folder / _FILE).write_text(made))
    return made


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayKind):
        return numba.typeof(np.zeros((0, *kind.row_shape), kind.dtype))
    if isinstance(kind, tuple):
        return numba.types.BaseTuple.from_types([_numba_type(each) for each in kind])
    return numba.typeof(kind())


def _flattened(kinds: Kinds) -> Iterator[Any]:
    for kind in kinds:
        if type(kind) is tuple:
            yield from _flattened(kind)
        else:
            yield kind


def _entry_point(kernel: Any, kinds: Kinds) -> ir.Module:
    """The module that calls the kernel, and has a GPU's answers to `call_for_target`."""
    module, kinds = ir.Module(), tuple(_flattened(kinds))
    types = [_WORD, _WORD]
    for kind in kinds:
        types += [_POINTER, _WORD] if isinstance(kind, ArrayKind) else [_WORD]
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), types), ENTRY)
    entry.calling_convention = "ptx_kernel"
    threads, directory, *rest = entry.args
    builder, words = ir.IRBuilder(entry.append_basic_block()), iter(rest)

    arguments = [builder.alloca(_POINTER), builder.alloca(_POINTER)]  # its result, and its error
    for kind in kinds:
        if isinstance(kind, ArrayKind):
            arguments += _array_arguments(builder, kind, next(words), next(words))
        else:
            word = next(words)
            arguments.append(builder.bitcast(word, ir.DoubleType()) if kind is float else word)
    called = ir.FunctionType(ir.IntType(32), [each.type for each in arguments])
    is_needed = builder.icmp_signed("<", builder.call(_thread_number(module), []), threads)
    with builder.if_then(is_needed):
        builder.store(directory, _directory_variable(module))
        status = builder.call(ir.Function(module, called, kernel.name), arguments)
        # A rule that raises must stop the GPU, or its game would stand still for ever.
        is_fine = builder.or_(*(builder.icmp_signed("==", status, each) for each in _SUCCESSES))
        with builder.if_then(builder.not_(is_fine)):
            builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), "llvm.trap"), [])
    builder.ret_void()
    return module


def _array_arguments(builder: Any, kind: ArrayKind, address: Any, length: Any) -> list[Any]:
    """An array as numba passes one. A row's shape is constant, so loops over it can be unrolled."""
    # numba takes a record's fields for unaligned. From this, LLVM works out which move whole.
    address.attributes.align = 8 if kind.dtype.names else kind.dtype.itemsize
    shape, size = kind.row_shape, kind.dtype.itemsize
    strides = [size * math.prod(shape[axis:]) for axis in range(len(shape) + 1)]
    items = builder.mul(length, _WORD(math.prod(shape)))
    owners = [_POINTER(None), _POINTER(None)]
    return [*owners, items, _WORD(size), address, length, *map(_WORD, (*shape, *strides))]


def _thread_number(module: ir.Module) -> ir.Function:
    function = ir.Function(module, ir.FunctionType(_WORD, []), THREAD)
    builder, register = (
        ir.IRBuilder(function.append_basic_block()),
        ir.FunctionType(ir.IntType(32), []),
    )
    block, block_size, within = (
        builder.call(ir.Function(module, register, f"llvm.nvvm.read.ptx.sreg.{name}.x"), [])
        for name in ("ctaid", "ntid", "tid")
    )
    builder.ret(builder.zext(builder.add(builder.mul(block, block_size), within), _WORD))
    return function


def _directory_variable(module: ir.Module) -> ir.GlobalVariable:
    """Every thread writes the same address there. The optimiser mostly does away with it."""
    variable = ir.GlobalVariable(module, _WORD, "directory")
    variable.initializer = _WORD(0)
    function = ir.Function(module, ir.FunctionType(_WORD, []), DIRECTORY)
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(builder.load(variable))
    return variable


def _assembled(rules: Any, entry_point: ir.Module) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(cpu=_OLDEST_GPU, opt=3)
    module, neutral = (
        llvm.parse_assembly(_HOST_TARGET.sub("", str(each))) for each in (entry_point, rules)
    )
    module.link_in(neutral)
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != ENTRY:
            each.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    lacking = [
        each.name
        for each in (*module.functions, *module.global_variables)
        if each.is_declaration and _NEEDS_A_LIBRARY.match(each.name)
    ]
    if lacking:
        raise NeedsHostError(f"the game's rules use {lacking[0]}, which only the CPU has")
    return str(machine.emit_assembly(llvm.parse_assembly(_COPY.sub(_in_pieces, str(module)))))


def _in_pieces(copy: re.Match[str]) -> str:
    """A long copy as short ones. The back end moves a long run byte by byte, and those in words."""
    function, *operands, size = copy.groups()
    lines = []
    for start in range(0, int(size), _BYTES_AT_ONCE):
        pieces: list[str] = []
        for operand in operands:
            if operand.startswith("ptr"):
                piece = f"%piece.{copy.start()}.{start}.{len(pieces)}"
                lines.append(f"{piece} = getelementptr i8, ptr {operand.split()[-1]}, i64 {start}")
                stated = re.search(r"align (\d+)", operand)
                operand = (
                    f"ptr align {min(int(stated[1]), _BYTES_AT_ONCE) if stated else 1} {piece}"
                )
            pieces.append(operand)
        length = min(int(size) - start, _BYTES_AT_ONCE)
        lines.append(f"call void {function}({', '.join(pieces)}, i64 {length}, i1 false)")
    return "\n".join(lines)
