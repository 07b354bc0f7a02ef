"""All that Orbway uses of Numba's private parts. No other module imports them, and no setting of Numba's is changed.

`pyproject.toml` bounds Numba's version for this module's sake.
"""

import ctypes
import functools
import operator
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from llvmlite.binding import ffi
from numba import _dynfunc, types
from numba.core import cgutils, codegen, compiler, event, registry, targetconfig
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate
from numba.extending import register_jitable

__all__ = ["AttributeTemplate", "cgutils"]

COMPILER_LOCK: Any = global_compiler_lock
LLVM_LOCK: Any = ffi.lib._lock

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_TARGET = registry.cpu_target

# These serve what kernels can't or don't use: reference counts, array expressions, `with`, `literal_unroll`.
_UNUSED_PASSES = {
    "IRLegalization",
    "NopythonRewrites",
    "WithLifting",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "AnnotateTypes",
    "DumpParforDiagnostics",
}
_CLOSURE_PASSES = {"InlineClosureLikes", "MakeFunctionToJitFunction"}


class MachineCode(NamedTuple):
    """A kernel for one signature. It needs nothing but Python and Numba's C helpers."""

    object_file: bytes
    entry: str
    """The symbol of the function that Python calls."""
    environment: str
    """The symbol of the pointer through which that function finds its module."""


def cpu_in_use() -> tuple[str, str, str]:
    """The triple, the name and the features of the CPU that Numba compiles for."""
    triple, name, features = _TARGET.target_context.codegen().magic_tuple()
    return triple, name, features


def function_of(value: Any) -> Any:
    """The Python function in a kernel or an intrinsic. Anything else is given back."""
    return getattr(value, "py_func", getattr(value, "_defn", value))


class _SharedFlags(compiler.Flags):  # type: ignore[misc]
    """Numba compiles a callee once for each set of flags that a caller has, so all our callers show it the same."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__


@functools.cache
def _shared_flags() -> Any:
    flags = _SharedFlags()
    _TARGET.options.parse_as_flags(flags, _OPTIONS | {"nopython": True, "forceinline": True})
    return flags


class _Passes(PassManager):  # type: ignore[misc]
    def run(self, state: Any) -> None:
        with targetconfig.ConfigStack().enter(_shared_flags()):
            super().run(state)


class _RememberingContext:
    """Type inference asks the same questions in every round and every function, and Numba works each out anew."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._call_type = functools.cache(lambda f, args, kws: context.resolve_function_type(f, args, dict(kws)))
        self.resolve_getattr = functools.cache(context.resolve_getattr)
        self.unify_pairs = functools.cache(context.unify_pairs)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return self._call_type(function, tuple(arguments), tuple(dict(keywords).items()))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


_remembering = functools.cache(_RememberingContext)


def array_from(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A contiguous array that nothing owns."""
    model = context.data_model_manager[kind]
    array = model.get_value_type()(None)
    stride = itemsize = shape[0].type(context.get_abi_sizeof(data.type.pointee))
    for axis in reversed(range(kind.ndim)):
        array = builder.insert_value(array, shape[axis], [model.get_field_position("shape"), axis])
        array = builder.insert_value(array, stride, [model.get_field_position("strides"), axis])
        stride = builder.mul(stride, shape[axis])
    for name, value in (("data", data), ("itemsize", itemsize), ("nitems", functools.reduce(builder.mul, shape))):
        array = builder.insert_value(array, value, model.get_field_position(name))
    return array


def _item_access(context: Any, signature: Any) -> Callable[..., Any] | None:
    """Reads or writes one number in an array. Numba's own way is through the stack, and half of a kernel's raw code."""
    kind, index_kind, *value_kind = signature.args
    index_kinds = index_kind if isinstance(index_kind, types.BaseTuple) else [index_kind]
    if not (
        isinstance(kind, types.Array)
        and isinstance(kind.dtype, types.Number | types.Boolean)
        and kind.layout == "C"
        and kind.aligned
        and len(index_kinds) == kind.ndim
        and all(isinstance(each, types.Integer) for each in index_kinds)
    ):
        return None
    position = context.data_model_manager[kind].get_field_position

    def access(builder: Any, arguments: Any) -> Any:
        array, index, *value = arguments
        shape = [builder.extract_value(array, [position("shape"), axis]) for axis in range(kind.ndim)]
        given = cgutils.unpack_tuple(builder, index) if isinstance(index_kind, types.BaseTuple) else [index]
        indices = [context.cast(builder, *pair, types.intp) for pair in zip(given, index_kinds, strict=True)]
        data, wraps = builder.extract_value(array, position("data")), any(each.signed for each in index_kinds)
        item = cgutils.get_item_pointer2(
            context, builder, data, shape, shape, "C", indices, wraps, context.enable_boundscheck
        )
        if not value:
            return context.unpack_value(builder, kind.dtype, item)
        context.pack_value(builder, kind.dtype, context.cast(builder, *value, *value_kind, kind.dtype), item)
        return context.get_dummy_value()

    return access


def _with_quick_items(context: Any) -> Any:
    def get_function(function: Any, signature: Any, *more: Any) -> Any:
        is_item = getattr(function, "typing_key", function) in (operator.getitem, operator.setitem)
        return (is_item and _item_access(context, signature)) or context.get_function(function, signature, *more)

    return context.subtarget(get_function=get_function)


class _CalleeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Stops at LLVM's input. Numba would optimize and assemble each callee, and again as a part of every caller."""

    def finalize(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        self._shared_module, self._finalized = self._final_module, True


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        callees_first: dict[Any, None] = {}

        def visit(caller: Any) -> None:
            for library in caller._linking_libraries:
                if library not in callees_first and library is not rtsys.library:
                    if isinstance(library, _CalleeLibrary):
                        visit(library)
                    callees_first[library] = None

        visit(self)
        # The linker takes only what is already called.
        self._linking_libraries = [*reversed(callees_first)]
        super().finalize()

    def _finalize_final_module(self) -> None:
        # Numba numbers its symbols in each process, so those of two processes would clash in a third.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"
        super()._finalize_final_module()


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    library_class: type = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _remembering(state.typingctx)
        state.targetctx = _with_quick_items(state.targetctx)
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        has_closure = any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts)
        skipped = _UNUSED_PASSES if has_closure else _UNUSED_PASSES | _CLOSURE_PASSES
        passes = _Passes("orbway")
        passes.passes += [step for step in super().define_pipelines()[0].passes if step[0].__name__ not in skipped]
        passes.finalize()
        return [passes]


class _CalleeCompiler(_KernelCompiler):
    library_class = _CalleeLibrary

    def define_pipelines(self) -> list[Any]:
        # Callers know a function by its entry point, which they never use. Any new built-in method will do.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda *_: object().__sizeof__)
        return super().define_pipelines()


def register_callee(function: Callable[..., Any], forceinline: bool) -> None:
    """Let kernels call a plain function."""
    register_jitable(pipeline_class=_CalleeCompiler, forceinline=forceinline, **_OPTIONS)(function)


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """Numba's dispatcher, which asks `provide` for the code of a signature that it lacks."""

    def __init__(self, function: Callable[..., Any], nogil: bool, provide: Callable[["Kernel", Any], None]) -> None:
        options = _OPTIONS | {"nopython": True, "nogil": nogil}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._provide = provide
        register_callee(function, forceinline=False)

    @property
    def _numba_type_(self) -> Any:
        """To another kernel it is a plain callee, since stored machine code can't be linked into more."""
        return self.typingctx.resolve_value_type(self.py_func)

    def entry_for(self, *arguments: Any) -> Any:
        """The compiled function for the types of these arguments."""
        signature = tuple(self.typeof_pyval(argument) for argument in arguments)
        if signature not in self.overloads:
            self._provide(self, signature)
        return self.overloads[signature].entry_point

    _compile_for_args = entry_for

    def compile_now(self, signature: tuple[Any, ...]) -> MachineCode:
        self.compile(signature)
        result = self.overloads[signature]
        assert not result.environment.consts, "a kernel returns numbers only"
        assert not result.library.has_dynamic_globals, "a kernel takes a large array as an argument"
        names = result.fndesc
        return MachineCode(result.library._get_compiled_object(), names.llvm_cpython_wrapper_name, names.env_name)

    def install(self, signature: tuple[Any, ...], code: MachineCode) -> None:
        """Numba's own cache would first import all of its compiler, which takes longer than loading every kernel."""
        if b"NRT_" in code.object_file:
            rtsys.initialize(self.targetctx)
        engine, module = _engine(), sys.modules[self.py_func.__module__]
        engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
        engine.finalize_object()
        environment = _dynfunc.Environment(vars(module))
        ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment)).value = id(environment)
        address = engine.get_function_address(code.entry)
        entry = _dynfunc.make_function(module, self.__name__, "", address, environment, engine)
        self._insert([kind._code for kind in signature], entry, False)
        self.overloads[signature] = SimpleNamespace(entry_point=entry)


@functools.cache
def _engine() -> Any:
    """Holds loaded code. Numba's has symbols by the same names when it has compiled them too."""
    machine = llvm.Target.from_default_triple().create_target_machine()
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


class _OnStart(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify

    def on_start(self, _: object) -> None:
        self._notify()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def before_each_pass(notify: Callable[[], None]) -> Iterator[None]:
    with event.install_listener("numba:run_pass", _OnStart(notify)):
        yield


def settings_in_use() -> tuple[object, ...]:
    """What besides the CPU decides the machine code."""
    return numba.__version__, sysconfig.get_config_var("EXT_SUFFIX"), bool(numba.config.BOUNDSCHECK)
