"""Numba's cache on disk, made safe for a library: a bad cache costs a compilation, never a result."""

import hashlib
import os
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys


class _PrivateTemporaryLocator(caching.UserWideCacheLocator):
    """For a read-only install with a read-only home, as in a container."""

    def get_cache_path(self) -> str:
        return str(self._get_root() / Path(self._py_file).parent.name)

    def ensure_cache_path(self) -> None:
        self._get_root().mkdir(0o700, exist_ok=True)
        # Cached kernels are code, so nobody else may have put them there.
        status = self._get_root().lstat()
        # Windows has no user ids, and gives each user a private temporary directory.
        if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            raise PermissionError(self._get_root())
        super().ensure_cache_path()

    @staticmethod
    def _get_root() -> Path:
        user = "" if sys.platform == "win32" else f"-{os.getuid()}"
        return Path(tempfile.gettempdir(), f"starbeat-kernels{user}")


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _PrivateTemporaryLocator)


@cache
def _find_source_modules(module: str) -> frozenset[str]:
    """Return ``module`` and the modules whose compiled functions its kernels may contain."""
    modules = {module}
    for value in list(vars(sys.modules[module]).values()):
        is_compiled = hasattr(type(value), "py_func") or "py_func" in getattr(value, "__dict__", ())
        dependency = (
            value.__name__ if isinstance(value, ModuleType) else value.__module__ if is_compiled else ""
        )
        if dependency.startswith("starbeat.") and dependency != module:
            modules |= _find_source_modules(dependency)
    return frozenset(modules)


@cache
def _hash_source(module: str) -> bytes:
    """Unlike a modification time, the hash survives a checkout or a reinstall of the same source."""
    return hashlib.blake2b(Path(str(sys.modules[module].__file__)).read_bytes(), digest_size=16).digest()


class _KernelCache(caching.FunctionCache):
    _impl_class = _CacheImplementation

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # Numba itself looks only at the kernel's own file.
        modules = sorted(
            {*_find_source_modules(function.__module__), "starbeat.numerics.lanes"} & sys.modules.keys()
        )
        self._cache_file._source_stamp = [_hash_source(name) for name in modules]

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports every implementation that it could compile, SciPy's included,
            # which takes longer than a one-star run. Compiled code needs only the runtime.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except MemoryError:
            raise
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


def attach_cache(compiled: Any, function: Any) -> Any:
    """Give a Numba dispatcher or callback of ``function`` a cache, if there is anywhere to write one."""
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return compiled
