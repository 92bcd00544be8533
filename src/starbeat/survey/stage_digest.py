"""A digest of a user's stage: its code, and every value and function that the code refers to.

The digest is the same in every process, and ignores comments, line numbers and file names. Installed
libraries count by name and version. Files that the stage opens are not covered.
"""

import dis
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from starbeat.stages.user_stage import UserStage

_ATOMIC_TYPES = {type(None), type(...), bool, int, float, complex, str, bytes, range}
_DERIVED_CLASS_ATTRIBUTES = {
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__slotnames__",
    "__annotations_cache__",
    "_abc_impl",
}
_PICKLE_PROTOCOL = 4


def compute_stage_digest(stage: UserStage) -> str:
    hasher = _Hasher()
    hasher.add((stage.measure.function, stage.columns, stage.tables, stage.flags))
    return hasher.digest.hexdigest()


@cache
def _list_library_directories() -> tuple[Path, ...]:
    names = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return (*map(Path, names), Path(__file__).parents[1])


def _is_library_file(path: str) -> bool:
    return any(map(Path(path).is_relative_to, _list_library_directories()))


def _is_library_module(name: str | None) -> bool:
    path = getattr(sys.modules.get(name or ""), "__file__", None)
    return name != "__main__" and (_is_library_file(path) if path else name in sys.modules)


def _get_library_version(module_name: str | None) -> str:
    package = sys.modules.get(str(module_name).partition(".")[0])
    return str(getattr(package, "__version__", ""))


def _iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of ``code`` and of the functions, classes and generators nested in it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_instructions(constant)


def _read_user_module(name: str) -> bytes:
    """Return the source of the top-level module ``name`` without importing it; empty for a library."""
    spec = importlib.util.find_spec(name) if name and name != "__main__" else None
    if not spec or not spec.has_location or not spec.origin or _is_library_file(spec.origin):
        return b""
    directories = map(Path, spec.submodule_search_locations or ())
    paths = sorted(path for directory in directories for path in directory.rglob("*.py"))
    return b"".join(path.read_bytes() for path in paths or [Path(spec.origin)])


class _Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.blake2b(digest_size=8)
        # Holding each value keeps its id from being reused.
        self._visited: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> None:
        """Hash everything that is reachable from ``value``, without recursion."""
        stack = [value]
        while stack:
            value = stack.pop()
            if type(value) in _ATOMIC_TYPES:
                self.digest.update(value if isinstance(value, bytes) else ascii(value).encode())
            elif id(value) in self._visited:
                self.digest.update(b"@%d" % self._visited[id(value)][0])
            else:
                # Whether equal tuples are one object is the compiler's choice, and must not matter.
                if not isinstance(value, tuple | frozenset):
                    self._visited[id(value)] = len(self._visited), value
                children = _list_children(value)
                self.digest.update(f"{type(value).__qualname__}[{len(children)}]".encode())
                stack += children
            self.digest.update(b"\0")


def _list_children(value: Any) -> list[Any]:
    """Return the values that determine the behaviour of ``value``."""
    match value:
        case _ if type(value) in (list, tuple):
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
        case _ if type(value) is dict:
            return [item for pair in value.items() for item in pair]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_exceptiontable]
        case FunctionType():
            return _list_function_children(value)
        case ModuleType():
            return [value.__name__, _get_library_version(value.__name__)]
        case type() if _is_library_module(value.__module__):
            return [value.__module__, value.__qualname__, _get_library_version(value.__module__)]
        case type():
            attributes = {k: v for k, v in vars(value).items() if k not in _DERIVED_CLASS_ATTRIBUTES}
            return [value.__bases__, attributes]
        case np.random.RandomState() if value is np.random.mtrand._rand:
            # Every SciPy distribution holds this generator, which each process seeds differently.
            return []
        case property():
            return [value.fget]
        case _ if type(value) is np.ndarray and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, value.tobytes()]
        case _ if "__wrapped__" in dir(value):
            return [value.__wrapped__]
    return _list_pickled_state(value)


def _list_function_children(function: FunctionType) -> list[Any]:
    cells = [_read_cell(cell) for cell in function.__closure__ or ()]
    if _is_library_file(function.__code__.co_filename):
        # A library's decorator holds the user's function in its closure or in `__wrapped__`.
        wrapped = [cell for cell in cells if isinstance(cell, FunctionType)]
        name = function.__module__, function.__qualname__, _get_library_version(function.__module__)
        return [name, wrapped, getattr(function, "__wrapped__", None)]
    instructions = list(_iter_instructions(function.__code__))

    def list_arguments(*operations: str) -> list[str]:
        return sorted({item.argval for item in instructions if item.opname in operations})

    global_values = {
        name: function.__globals__.get(name) for name in list_arguments("LOAD_GLOBAL", "LOAD_NAME")
    }
    attribute_names = list_arguments("LOAD_ATTR")
    modules = [value for value in (*global_values.values(), *cells) if isinstance(value, ModuleType)]
    module_attributes = []
    for module in modules:
        if not _is_library_module(module.__name__):
            attributes = [vars(module).get(name) for name in attribute_names]
            module_attributes += attributes
            modules += [item for item in attributes if isinstance(item, ModuleType) and item not in modules]
    imported = [_read_user_module(name.partition(".")[0]) for name in list_arguments("IMPORT_NAME")]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, vars(function), cells, global_values, module_attributes, imported]


def _read_cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _list_pickled_state(value: Any) -> list[Any]:
    """Return what pickle would store. A handle that has no such state, as a lock or a file, is its type."""
    try:
        state = value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception:
        return [dict(value) if isinstance(value, Mapping) else getattr(value, "__dict__", None)]
    if isinstance(state, str):
        return [state]
    # The order of attributes is arbitrary, and may follow that of a set.
    items = [list(item) if isinstance(item, Iterator) else item for item in state]
    return [
        sorted(item.items(), key=lambda pair: repr(pair[0])) if type(item) is dict else item for item in items
    ]
