"""How numba compiles our functions. Only a kernel becomes machine code, with all its rules in it.

Left alone, numba optimises and assembles each rule together with all that it calls. A deep rule
would so be compiled once for every level above it.
"""

import weakref
from typing import Any

from numba.core import ir, types
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager

from folkzoo.signals import allow_interrupts
from folkzoo.user_code import is_ours

from .status import show_progress

# For closures, `with`, array expressions, literals and reference counts, which only users' rules
# may have. Each takes time even where it finds none.
_NEEDLESS_FOR_OURS = (
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "inline_overloads", "nopython_rewrites", "Rewrite dynamic raises"),
    *("ir_legalization", "find_literally", "literal_unroll", "LiteralPropagation"),
)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[PassManager]:
        return [_Passes(super().define_pipelines()[0], self.state.func_id.modname)]


class KernelCompiler(_Compiler):
    """Compiles a kernel to machine code, with the rules that it calls."""

    def compile_extra(self, function: Any) -> Any:
        name = f"{function.__module__}.{function.__qualname__}"
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), name)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        # A rule that prints, or raises with a value, needs its Python module at run time.
        for environment in result._find_referenced_environments():
            result.library.codegen.set_env(environment.env_name, environment)
        return result


class RuleCompiler(_Compiler):
    """Compiles a rule as far as LLVM code, for kernels to link in."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # numba finds a function's code by its entry point, and a rule has none.
        result = super().compile_extra(function)._replace(entry_point=object())
        result.target_context.insert_user_function(
            result.entry_point, result.fndesc, [result.library]
        )
        _rules_by_symbol[result.fndesc.llvm_func_name] = result.library
        return result


class _Passes(PassManager):  # type: ignore[misc]
    def __init__(self, usual: PassManager, module: str) -> None:
        super().__init__(usual.pipeline_name)
        skipped = _NEEDLESS_FOR_OURS if is_ours(module) else ()
        self.passes = [each for each in usual.passes if each[0].name() not in skipped]
        self.finalize()

    def _runPass(self, index: int, step: Any, state: Any) -> None:  # noqa: N802
        """Without the event that numba sends, which spells out every field of every record."""
        allow_interrupts()
        show_progress()
        is_declared = state.func_id.func.__globals__.get("NO_NEGATIVE_INDEXES")
        if is_declared and step.name() == "native_lowering":
            _index_without_sign(state.calltypes)
        step.analysis = self._analysis
        step.run_pass(state)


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
        """Only those with a body, since each costs a new pass manager."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)


class _RuleLibrary(_Library):
    """A rule's own LLVM code, and the libraries of the functions that it calls."""

    def finalize(self) -> None:
        self._finalized = True
        # Of two rules that call each other, one knows the other only by its symbol.
        names, prefix = (
            [each.name for each in self._final_module.global_variables],
            RuntimeLinker.PREFIX,
        )
        self.callers = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def _get_module_for_linking(self) -> Any:
        return self.with_its_rules()

    def with_its_rules(self) -> Any:
        """The rule with all that it calls. A kernel drops what it has inlined."""
        rules, others, kept = [self], {}, set()
        for rule in rules:
            kept.update(rule.callers)
            for library in (*rule._linking_libraries, *map(_rules_by_symbol.get, rule.callers)):
                if isinstance(library, _RuleLibrary):
                    rules += [library] * (library not in rules)
                elif library is not None:
                    others[library] = library._get_module_for_linking()
        module = self._final_module.clone()
        # The linker takes from numba's own libraries only what is needed by then, so they go last.
        for other in (*(rule._final_module for rule in rules[1:]), *others.values()):
            module.link_in(other, preserve=True)
        for function in module.functions:
            if not function.is_declaration:
                function.linkage = "weak_odr" if function.name in kept else "linkonce_odr"
        return module


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """One round. numba has another before it, to remove reference counts, and we have none."""
        # A game's loops are over a few seats, and vectors only slow those down.
        options = {"loop_vectorize": False} if self.name.startswith("folkzoo.envs.") else {}
        passes, builder = self.codegen._module_pass_manager(**options)
        passes.run(self._final_module, builder)


_rules_by_symbol: "weakref.WeakValueDictionary[str, _RuleLibrary]" = weakref.WeakValueDictionary()
