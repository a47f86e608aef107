"""The project's Numba decorators."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SUBKERNELS: set[Callable[..., Any]] = set()
_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("courier-gym"))


def kernel(function: Function) -> Function:
    """Compile `function`, which fills arrays that its caller made and allocates none itself.

    Without allocation Numba can drop reference counting, which otherwise costs more than the rules do.
    """
    compile_function = functools.partial(numba.njit, function, **_OPTIONS)
    shared_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(_homes(function)))
    try:
        return cast(Function, compile_function(cache=True))
    except RuntimeError:  # nowhere to write a cache
        return cast(Function, compile_function())
    finally:
        numba.config.CACHE_DIR = shared_folder


def fixed_kernel(function: Function) -> Function:
    """A kernel that trusts every call to pass the first one's types, and contiguous arrays.

    Looking up the types of record arrays takes longer than a step. Never give it a user's array unchecked.
    """
    dispatcher: Any = kernel(function)
    compiled = None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal compiled
        compiled = compiled or dispatcher.compile(tuple(map(numba.typeof, args)))
        return compiled(*args)

    return cast(Function, call)


def subkernel(function: Function, **options: Any) -> Function:
    """A part of kernels. It needs no door to Python, whose compilation takes longer than its own."""
    _SUBKERNELS.add(function)
    return cast(Function, numba.extending.register_jitable(**_OPTIONS, **options)(function))


def inlined(function: Function) -> Function:
    """A subkernel for the hottest loops, where passing its arrays would cost more than its work."""
    return subkernel(function, forceinline=True)


def pasted(function: Function) -> Function:
    """A subkernel that is pasted into its callers, since Numba cannot return a tuple that holds records."""
    return subkernel(function, inline="always")


def _homes(function: Callable[..., Any]) -> frozenset[Path]:
    """The folders of a kernel and of the subkernels that its file imports."""
    parts = [
        part for part in function.__globals__.values() if inspect.isfunction(part) and part in _SUBKERNELS
    ]
    callers: list[Callable[..., Any]] = [function, *parts]
    return frozenset(Path(inspect.getfile(part)).parent for part in callers)


@functools.cache
def _cache_folder(homes: frozenset[Path]) -> Path:
    """Numba notices a change only in a kernel's own file, so the cache is keyed on all that it may call."""
    sources = {_PACKAGE / "jit.py", _PACKAGE / "draws.py", _PACKAGE / "scenarios" / "day.py"}
    for home in homes:
        sources.update(home.glob("*.py"))
        if not home.is_relative_to(_PACKAGE):
            sources.update((_PACKAGE / "sim").rglob("*.py"))
    digest = hashlib.blake2b(b"".join(source.read_bytes() for source in sorted(sources)), digest_size=8)
    return _CACHE_ROOT / digest.hexdigest()
