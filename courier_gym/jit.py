"""The project's Numba decorators, and the cache of what they compile.

This is the only file that uses Numba's private names, which is why pyproject.toml bounds its version.
"""

import contextlib
import contextvars
import enum
import functools
import hashlib
import inspect
import pickle
import secrets
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import caching, cgutils, compiler, serialize
from numba.core.typing import templates

Function = TypeVar("Function", bound=Callable[..., Any])
Named = TypeVar("Named", bound=tuple[Any, ...])

# Measured in processor time on a step of CourierDispatch-v0, which took 4.0 µs with all of them.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # no checks for division by zero: 4.6 µs with them
    "_nrt": False,  # private. No allocation, so no counting of references: 17.6 µs with it
    "no_cfunc_wrapper": True,  # private. Numba cannot build that wrapper where a tuple holds records
}
_OPTIONS_OF: dict[Callable[..., Any], dict[str, Any]] = {}  # of every kernel and subkernel
_SUBKERNELS: list[Any] = []  # Numba's type holds its dispatcher only weakly
_OWN_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).digest()  # this file writes machine code too
_CACHE_LINE = 64  # bytes
_CACHE_FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("courier-gym")).absolute()
_IN_KERNEL = contextvars.ContextVar("in_kernel", default=False)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. With `NUMBA_DISABLE_JIT=1` it runs as Python, for a debugger.

    Args:
        function: It fills arrays that its caller made, and allocates none itself.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    _OPTIONS_OF[function] = _OPTIONS
    dispatcher = numba.njit(_renamed(function), **_OPTIONS)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def fixed_kernel(function: Function) -> Function:
    """A kernel without Numba's look-up of types, which for record arrays takes longer than a step.

    Args:
        function: As for `kernel`. Every call must pass the first one's types, and contiguous arrays,
            so never give it a user's array unchecked.
    """
    dispatcher: Any = kernel(function)
    if numba.config.DISABLE_JIT:
        return cast(Function, dispatcher)
    compiled = None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal compiled
        compiled = compiled or dispatcher.compile(tuple(map(numba.typeof, args)))
        return compiled(*args)

    return cast(Function, call)


def subkernel(function: Function, **options: Any) -> Function:
    """A part of kernels. It gets no interface to Python, whose compilation takes longer than its own.

    Args:
        function: As for `kernel`. Python runs it uncompiled.
        **options: More options for `numba.njit`.
    """
    options = _OPTIONS_OF[function] = _OPTIONS | options
    if not numba.config.DISABLE_JIT:
        dispatcher = numba.njit(_renamed(function), no_cpython_wrapper=True, **options)
        _SUBKERNELS.append(dispatcher)
        templates.infer_global(function, _Subkernel(dispatcher))
    return function


class _Subkernel(numba.types.Dispatcher):  # type: ignore[misc]
    """It is compiled once for all callers and sizes of integer, which saves a quarter of the time."""

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        return super().get_call_type(context, tuple(map(_widened, args)), keywords)


numba.extending.register_model(_Subkernel)(numba.extending.models.OpaqueModel)


def _widened(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    if type(kind) in (numba.types.Tuple, numba.types.UniTuple):
        return numba.types.Tuple([_widened(part) for part in kind])
    return numba.types.int64 if kind == numba.types.int32 else kind


def inlined(function: Function) -> Function:
    """A subkernel for the hottest loops, where passing its arrays would cost more than its work.

    Args:
        function: As for `subkernel`.
    """
    return subkernel(function, forceinline=True)


def pasted(function: Function) -> Function:
    """A subkernel that is pasted into its callers, since Numba cannot return a tuple that holds records.

    Args:
        function: As for `subkernel`.
    """
    options, renamed = _OPTIONS_OF.setdefault(function, _OPTIONS), _renamed(function)
    numba.extending.overload(function, options, strict=False, inline="always")(lambda *args: renamed)
    return function


def by_reference(value: Named) -> Named:
    """In a kernel, a pointer to a named tuple, with the same fields. It lasts until that kernel returns.

    Numba passes a tuple word by word, and a day's state has over a hundred. In Python this changes nothing.

    Args:
        value: A named tuple. Those among its fields are reached by pointer too.
    """
    return value


def handle(value: Named) -> Named:
    """A named tuple for Python to pass to kernels by reference, so that no call unpacks its arrays.

    Args:
        value: A named tuple of numbers, arrays and such tuples. Python code goes on using it, not the handle.
            Only a `fixed_kernel` takes a handle.
    """
    return value if numba.config.DISABLE_JIT else cast(Named, _Handle(value))


class _Handle(int):
    """The address of a tuple as Numba lays it out. It keeps the tuple's arrays alive."""

    value: tuple[Any, ...]
    words: Any

    def __new__(cls, value: tuple[Any, ...]) -> "_Handle":
        words = np.empty(_words(value), np.uint64)
        _store(value, words.ctypes.data)
        address = super().__new__(cls, words.ctypes.data)
        address.value, address.words = value, words
        return address

    def __reduce__(self) -> tuple[Any, ...]:
        return handle, (self.value,)  # a copy's arrays lie elsewhere


def _words(value: Any) -> int:
    """At least the room that Numba gives a value: an array has five words, its shape and its strides."""
    return sum(map(_words, value)) if isinstance(value, tuple) else 5 + 2 * np.ndim(value)


class _Reference(numba.types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target, self.types = target, (target,)
        super().__init__(f"&{target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> Any:
        own = self.target.types[self.target.fields.index(name)]
        return _Reference(own) if isinstance(own, numba.types.NamedTuple) else own


@numba.extending.register_model(_Reference)
class _ReferenceModel(numba.extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, kind: _Reference) -> None:
        super().__init__(models, kind, models.lookup(kind.target).get_value_type().as_pointer())


@numba.extending.infer_getattr
class _ReferenceFields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.field(name) if name in kind.target.fields else None


@numba.extending.lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    field = cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name))
    return field if isinstance(kind.field(name), _Reference) else builder.load(field)


@numba.extending.type_callable(by_reference)  # type: ignore[untyped-decorator]
def _type_reference(context: Any) -> Any:
    return lambda value: _Reference(value)


@numba.extending.lower_builtin(by_reference, numba.types.NamedTuple)  # type: ignore[untyped-decorator]
def _make_reference(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.alloca_once_value(builder, args[0])


@numba.extending.typeof_impl.register(_Handle)  # type: ignore[untyped-decorator]
def _type_handle(value: _Handle, context: Any) -> Any:
    return _Reference(numba.typeof(value.value))


@numba.extending.unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox_handle(kind: _Reference, value: Any, call: Any) -> Any:
    pointer = call.builder.bitcast(call.pyapi.long_as_voidptr(value), call.context.get_value_type(kind))
    return numba.extending.NativeValue(pointer, cgutils.is_null(call.builder, pointer))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _write_at(context: Any, value: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[0], builder.inttoptr(args[1], args[0].type.as_pointer()))
        return context.get_dummy_value()

    return numba.types.none(value, address), write


def prefetch(record: Any) -> None:
    """In a kernel, ask for a record's memory ahead of its use, so that several waits for memory overlap.

    Args:
        record: A row of a record array. It need not hold anything yet.
    """


@numba.extending.type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda record: numba.types.none


@numba.extending.lower_builtin(prefetch, numba.types.Record)  # type: ignore[untyped-decorator]
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    start, last = builder.bitcast(args[0], cgutils.voidptr_t), signature.args[0].size - 1
    for offset in (*range(0, last, _CACHE_LINE), last):  # to read, into every level, of data
        builder.call(call, [builder.gep(start, [cgutils.intp_t(offset)]), *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()


def _renamed(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy with a name of its own.

    The linker takes two cached functions of one name for the same, so a reloaded file would run its old code.
    """
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    functools.update_wrapper(copy, function).__qualname__ += f"_{secrets.token_hex(6)}"
    return copy


class _Cache(caching.NullCache):  # type: ignore[misc]
    """One file for each kernel and signature, named after everything that was compiled into it.

    Numba's own cache sees a change only in a kernel's own file, fails on a damaged file, and writes into
    the install where the home folder is read-only.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature, context).read_bytes()
        except OSError:
            return None
        checksum, packed = content[:32], content[32:]
        if hashlib.sha256(packed).digest() != checksum:  # damaged, or another process is writing it
            return None
        context.refresh()
        stored_signature, parts = pickle.loads(packed)
        # A script's own named tuple comes back as another class.
        return compiler.CompileResult._rebuild(context, *parts) if stored_signature == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        packed = serialize.dumps((signature, result._reduce()))
        with contextlib.suppress(OSError):  # then the next process compiles afresh
            _CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
            self._path(signature, result.target_context).write_bytes(hashlib.sha256(packed).digest() + packed)

    def _path(self, signature: Any, context: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__, context.codegen().magic_tuple()
        settings = numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT
        facts = list(_facts((versions, _OWN_DIGEST, settings, signature, self._function), set()))
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
        return _CACHE_FOLDER / f"{self._function.__name__.strip('<>')}-{digest}.nbc"


def _facts(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[object]:
    """All that Numba reads of a value. `names` are the attributes that the code at hand may ask it for."""
    value = inspect.unwrap(value) if callable(value) else value
    parts: Any = ()
    if isinstance(value, types.ModuleType):
        if (value, names) not in seen and value.__name__.partition(".")[0] not in ("numpy", "numba"):
            seen.add((value, names))
            parts = [getattr(value, name, None) for name in names]
    elif isinstance(value, types.FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen and not str(value.__module__).startswith(("numpy", "numba")):
            seen.add(value)
            yield from _function_facts(value, seen)
    elif isinstance(value, types.CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_freevars
        parts = value.co_consts
    elif isinstance(value, type):
        yield value.__module__, value.__qualname__, getattr(value, "_fields", None)
        yield list(value) if issubclass(value, enum.Enum) else None
        parts = getattr(value, "_field_defaults", {}).values()
    elif isinstance(value, tuple):
        yield len(value)
        parts = type(value), *value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, numba.types.Type):  # its name leaves out the fields of a named tuple
        yield value.name
        parts = getattr(value, "instance_class", None), *getattr(value, "types", ())
    else:
        yield value
    for part in parts:
        yield from _facts(part, seen, names)


def _function_facts(function: types.FunctionType, seen: set[Any]) -> Iterator[object]:
    if function in _OPTIONS_OF:
        yield _OPTIONS_OF[function]
    else:  # it may be a stub for `numba.extending.overload`, whose real code is elsewhere in its file
        with contextlib.suppress(OSError):
            yield Path(function.__code__.co_filename).read_bytes()
    names = tuple(_names_in(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _facts((function.__code__, function.__defaults__, *used), seen, names)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names_in(inner)


def _interpreted(function: Function) -> Function:
    """The kernel in Python, under Numba's rules: fields are attributes, and integers wrap around."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _IN_KERNEL.get():
            return function(*args, **kwargs)
        outermost = _IN_KERNEL.set(True)
        try:
            with np.errstate(all="ignore"):
                named = {name: _each(_as_records, value) for name, value in kwargs.items()}
                return _each(_as_python, function(*_each(_as_records, args), **named))
        finally:
            _IN_KERNEL.reset(outermost)

    return cast(Function, call)


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, tuple):
        return change(value)
    return getattr(value, "_make", tuple)(_each(change, item) for item in value)


def _as_records(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view(np.recarray)
    return value.view((np.record, value.dtype)) if isinstance(value, np.void) else value


def _as_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else value


@kernel
def _store(value: Any, address: int) -> None:
    _write_at(value, address)
