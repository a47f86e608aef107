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
_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("courier-gym"))


def kernel(function: Function) -> Function:
    """Compile `function`, which fills arrays that its caller made and allocates none itself.

    Without allocation Numba can drop reference counting, which otherwise costs more than the rules do.
    """
    compile_function = functools.partial(numba.njit, function, **_OPTIONS)
    shared_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(Path(inspect.getfile(function)).parent))
    try:
        return cast(Function, compile_function(cache=True))
    except RuntimeError:  # nowhere to write a cache
        return cast(Function, compile_function())
    finally:
        numba.config.CACHE_DIR = shared_folder


def subkernel(function: Function) -> Function:
    """A part of kernels. It needs no door to Python, whose compilation takes longer than its own."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subkernel for the hottest loops, where passing its arrays would cost more than its work."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def pasted(function: Function) -> Function:
    """A subkernel that is pasted into its callers, since Numba cannot return a tuple that holds records."""
    return cast(Function, numba.extending.register_jitable(inline="always", **_OPTIONS)(function))


@functools.cache
def _cache_folder(home: Path) -> Path:
    """Numba notices a change only in a kernel's own file, so the cache is keyed on all that it may call."""
    sources = {_PACKAGE / "jit.py", _PACKAGE / "draws.py", *home.glob("*.py")}
    if not home.is_relative_to(_PACKAGE):
        sources.update((_PACKAGE / "sim").rglob("*.py"))
    elif home.is_relative_to(_PACKAGE / "sim"):
        sources.add(_PACKAGE / "scenarios" / "day.py")
    digest = hashlib.blake2b(b"".join(source.read_bytes() for source in sorted(sources)), digest_size=8)
    return _CACHE_ROOT / digest.hexdigest()
