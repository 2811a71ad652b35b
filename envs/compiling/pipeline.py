"""How numba compiles our functions. Only a kernel becomes machine code, with all its rules in it.

Left alone, numba optimises and assembles each rule together with all that it calls. A deep rule
would so be compiled once for every level above it.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import ir, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager

from folkzoo.user_code import is_ours

# For closures, `with`, array expressions and literals. Each costs time even if it finds none.
_NEEDLESS_FOR_OURS = (
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "inline_overloads", "nopython_rewrites", "Rewrite dynamic raises"),
    *("ir_legalization", "find_literally", "literal_unroll", "LiteralPropagation"),
)


def _is_of_games(module: str) -> bool:
    return module.startswith("folkzoo.envs.")


def _index_without_sign(signatures: dict[Any, Any]) -> None:
    """Spare each `array[index]` its test for a negative index, a tenth of a game's step."""
    for node, signature in list(signatures.items()):
        if isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem":
            array, index, *value = signature.args
            if isinstance(array, types.Array) and isinstance(index, types.Integer):
                del signatures[node]
                signatures[node] = signature.replace(args=(array, types.uintp, *value))


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())


class _RuleLibrary(_Library):
    """A rule's own LLVM code, and the libraries of the functions that it calls."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """The rule with all that it calls. What a kernel inlines is then dropped from it."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _RuleLibrary):
                called = dict.fromkeys(library._linking_libraries)
                libraries += [each for each in called if each not in libraries]
        module = self._final_module.clone()
        # The linker takes from numba's own libraries only what is needed by then, so they go last.
        for library in sorted(libraries[1:], key=lambda each: not isinstance(each, _RuleLibrary)):
            is_rule = isinstance(library, _RuleLibrary)
            other = library._final_module if is_rule else library._get_module_for_linking()
            module.link_in(other, preserve=True)
        for function in module.functions:
            if not function.is_declaration:
                function.linkage = llvm.Linkage.linkonce_odr
        return module


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """One round. numba has another before it, to remove reference counts, and we have none."""
        # A game's loops are over a few seats, and vectors only slow those down.
        vectors = {"loop_vectorize": False} if _is_of_games(self.name) else {}
        passes, builder = self.codegen._module_pass_manager(**vectors)
        passes.run(self._final_module, builder)


class _Passes(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:  # noqa: N802
        """Without the event that numba sends, which spells out every field of every record."""
        step.analysis = self._analysis
        if step.name() == "native_lowering" and _is_of_games(state.func_id.modname):
            _index_without_sign(state.calltypes)
        step.run_pass(state)


class KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type[_Library] = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        state, name = self.state, f"{function.__module__}.{function.__qualname__}"
        state.library = self.library_class(state.targetctx.codegen(), name)
        state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[PassManager]:
        (usual,), lean = super().define_pipelines(), _Passes("nopython")
        skipped = _NEEDLESS_FOR_OURS if is_ours(self.state.func_id.modname) else ()
        lean.passes = [each for each in usual.passes if each[0].name() not in skipped]
        lean.finalize()
        return [lean]


class RuleCompiler(KernelCompiler):
    library_class = _RuleLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        # numba finds a function's code by its entry point, and a rule has none.
        result = super().compile_extra(function)._replace(entry_point=object())
        result.target_context.insert_user_function(
            result.entry_point, result.fndesc, [result.library]
        )
        return result
