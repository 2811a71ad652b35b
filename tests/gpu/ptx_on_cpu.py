"""Runs PTX on the CPU, by translating it into C. It knows the instructions that our kernels use.

Every register is 64 bits, which an instruction reads and writes as its own type. As on a GPU, it
clamps a shift, and an access that is not aligned is a fault, as a trap is.
"""

import ctypes
import re
import subprocess
import tempfile
from pathlib import Path

PRELUDE = """
#include <math.h>
#include <stdint.h>
#include <string.h>
typedef uint8_t u8, b8; typedef uint16_t u16, b16; typedef uint32_t u32, b32;
typedef uint64_t u64, b64, pred; typedef float f32; typedef double f64;
typedef int8_t s8; typedef int16_t s16; typedef int32_t s32; typedef int64_t s64;
static u64 faults;
static void *at(u64 place, u64 size) { faults += place % size != 0; return (void *)place; }
static f32 as_f32(u64 bits) { u32 low = bits; f32 x; memcpy(&x, &low, 4); return x; }
static f64 as_f64(u64 bits) { f64 x; memcpy(&x, &bits, 8); return x; }
static u64 of_f32(f32 x) { u32 bits; memcpy(&bits, &x, 4); return bits; }
static u64 of_f64(f64 x) { u64 bits; memcpy(&bits, &x, 8); return bits; }
static u32 permuted(u32 low, u32 high, u32 choices) {
    u32 result = 0;
    for (int place = 0; place < 4; place++, choices >>= 4) {
        u8 byte = ((u64)high << 32 | low) >> 8 * (choices & 7);
        result |= (u32)(choices & 8 ? (u8)((s8)byte >> 7) : byte) << 8 * place;
    }
    return result;
}
"""
# Backwards, so that a thread cannot count on the ones before it.
LAUNCH = """
u64 launch(u64 **parameters, u64 blocks, u64 threads) {
    faults = 0;
    for (u64 block = blocks; block--;)
        for (u64 thread = threads; thread--;) entry(parameters, block, threads, thread);
    return faults;
}
"""
OPERATORS = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^", "div": "/", "rem": "%"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def compiled(ptx):
    """A function of (the addresses of the parameters, blocks, threads) that counts faults."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        options = "-w -shared -fPIC -fwrapv -fno-strict-aliasing -ffp-contract=off -xc - -lm"
        command = ["gcc", *options.split(), "-o", library]
        subprocess.run(command, input=translated(ptx), text=True, check=True)
        launch = ctypes.CDLL(str(library)).launch
    launch.argtypes = ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint64
    return launch


def translated(ptx):
    ptx = re.sub(r"//.*|\.pragma.*", "", ptx)
    head, body = re.fullmatch(r"(.*)\.entry entry\(.*?\)\s*\{(.*)\}\s*", ptx, re.S).groups()
    assert ".func" not in head, "calls are not translated"
    lines = [PRELUDE]
    for align, name, size, values in re.findall(
        r"\.global \.align (\d+) \.\w+ ([\w$]+)(?:\[(\d+)\])?( = \{.*?\})?;", head
    ):
        lines.append(f"static _Alignas({align}) u8 {c_name(name)}[{size or 8}]{values};")
    lines.append("static void entry(u64 **parameters, u64 _ctaid_x, u64 _ntid_x, u64 _tid_x) {")
    # A half of a register is taken in a block of its own.
    body = re.sub(r"\{ \.reg \.\w+ tmp; (.*?;) \}", r"\1", body)
    lines.append("u64 tmp;")
    lines += [statement(line.strip()) for line in body.splitlines() if line.strip()]
    return "\n".join([*lines, "}", LAUNCH])


def c_name(name):
    return re.sub(r"[%$.]", "_", name)


def statement(line):
    if found := re.match(r"\.local \.align (\d+) \.b8\s+(\w+)\[(\d+)\]", line):
        align, name, size = found.groups()
        # No better aligned than it asks for, and full of rubbish.
        room = f"_Alignas(128) u8 room[{align} + {size}]; memset(room, 77, sizeof room);"
        return f"{room} u8 *{name} = room + {align};"
    if found := re.match(r"\.reg \.\w+\s+(%\w+)(?:<(\d+)>)?", line):
        numbers = range(int(found[2])) if found[2] else [""]
        return f"u64 {', '.join(f'{c_name(found[1])}{number}' for number in numbers)};"
    if line.endswith(":"):
        return f"{c_name(line)};"
    guard, opcode, rest = re.fullmatch(r"(?:@(!?%\w+) )?([\w.]+)\s*(.*);", line).groups()
    operands = re.findall(r"\{.*?\}|\[.*?\]|[^,\s]+", rest)
    code = instruction(*opcode.split("."), operands=operands)
    return f"if ({c_name(guard)}) {{ {code} }}" if guard else f"{{ {code} }}"


def read(operand, kind):
    if re.fullmatch(r"0[fd][0-9A-F]+", operand):
        operand = f"0x{operand[2:]}"
    bits = (
        f"(u64)({c_name(operand)}{'ULL' * operand[-1].isdigit() * (operand[0] in '-0123456789')})"
    )
    if kind == "pred":
        return f"({bits} & 1)"
    return f"as_{kind}({bits})" if kind[0] == "f" else f"({kind}){bits}"


def write(register, kind, value):
    if kind == "pred":
        return f"{c_name(register)} = ({value}) & 1;"
    bits = f"of_{kind}({value})" if kind[0] == "f" else f"({kind})({value})"
    return f"{c_name(register)} = {bits};"


def parts_of(operand):
    return operand.strip("{}").split(", ")


def instruction(name, *modifiers, operands):
    kind = modifiers[-1] if modifiers else ""
    if name == "trap":
        return "faults++; return;"
    if name in ("ret", "exit"):
        return "return;"
    if name == "bra":
        return f"goto {c_name(operands[0])};"
    if name == "ld" and modifiers[0] == "param":
        return write(operands[0], kind, f"*parameters[{operands[1][:-1].rpartition('_')[2]}]")
    if name in ("ld", "st"):
        return access(name, kind, *(operands if name == "ld" else operands[::-1]))
    if name == "mov" and "{" in "".join(operands):
        return repacked(kind, *operands)
    kind, value = computed(name, modifiers, operands[1:])
    return write(operands[0], kind, value)


def access(name, kind, registers, address):
    base, _, offset = address.strip("[]").partition("+")
    registers = parts_of(registers)
    place = f"{read(base, 'u64')} + ({offset or 0}), {len(registers)} * sizeof({kind})"
    moves = (
        write(each, kind, f"place[{index}]")
        if name == "ld"
        else f"place[{index}] = {read(each, kind)};"
        for index, each in enumerate(registers)
    )
    return f"{kind} *place = at({place}); {' '.join(moves)}"


def repacked(kind, target, source):
    pieces = parts_of(target if "{" in target else source)
    width = int(kind[1:]) // len(pieces)
    if "{" in target:
        halves = (
            write(each, f"u{width}", f"whole >> {index * width}")
            for index, each in enumerate(pieces)
            if each != "_"
        )
        return f"u64 whole = {read(source, kind)}; {' '.join(halves)}"
    shifted = (f"(u64){read(p, f'u{width}')} << {index * width}" for index, p in enumerate(pieces))
    return write(target, kind, " | ".join(shifted))


def computed(name, modifiers, sources):
    """The type and the C expression of an instruction's result."""
    kind = modifiers[-1]
    width = 1 if kind == "pred" else int(kind[1:])
    a, b, c = [*(read(each, kind) for each in sources), None, None][:3]
    match name:
        case "mov" | "cvta":
            return kind, a
        case "cvt":
            rounding = {"rzi": "trunc", "rmi": "floor", "rpi": "ceil", "rni": "rint"}
            return modifiers[-2], f"{rounding.get(modifiers[0], '')}({a})"
        case _ if name in OPERATORS:
            return kind, f"{a} {OPERATORS[name]} {b}"
        case "not" | "neg":
            return kind, f"{'~' if name == 'not' else '-'}{a}"
        case "abs":
            return kind, f"{a} < 0 ? -{a} : {a}"
        case "min" | "max":
            return kind, f"{a} {'<' if name == 'min' else '>'} {b} ? {a} : {b}"
        case "mul" if kind[0] == "f":
            return kind, f"{a} * {b}"
        case "mul" | "mad":
            wide = f"{kind[0]}{2 * width}" if modifiers[0] == "wide" else kind
            product = f"(unsigned __int128){a} * {b} >> {width if modifiers[0] == 'hi' else 0}"
            return wide, f"({product}) + {read(sources[2], wide) if name == 'mad' else 0}"
        case "shl" | "shr":
            count = read(sources[1], "u32")
            shift = f"{'<<' if name == 'shl' else '>>'} ({count} < {width} ? {count} : {width})"
            return kind, f"(__int128){a} {shift}"
        case "setp":
            test = modifiers[0]
            if test in ("nan", "num"):
                return "pred", f"{'!' * (test == 'num')}isunordered({a}, {b})"
            compared = f"{a} {COMPARISONS[test[:2]]} {b}"
            if kind[0] != "f":
                return "pred", compared
            return "pred", f"isunordered({a}, {b}) ? {int(test[2:] == 'u')} : {compared}"
        case "selp":
            return kind, f"{read(sources[2], 'pred')} ? {a} : {b}"
        case "popc":
            return "u32", f"__builtin_popcountll({a})"
        case "clz":
            return "u32", f"{a} ? __builtin_clzll({a}) - {64 - width} : {width}"
        case "bfe" if kind[0] == "u":
            return kind, f"{a} >> {b} & (1ULL << {c}) - 1"
        case "bfe":
            return kind, f"(long long)((unsigned long long)({a} >> {b}) << 64 - {c}) >> 64 - {c}"
        case "prmt":
            return kind, f"permuted({a}, {b}, {c})"
        case "rcp":
            return kind, f"1 / {a}"
        case "ex2":
            return kind, f"exp2f({a})"
    raise NotImplementedError(".".join((name, *modifiers)))
