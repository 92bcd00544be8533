"""Users' files: written atomically, replaced only on request, and named in every error."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from pathlib import Path

from starbeat.errors import InputError, is_machine_fault


@contextmanager
def wrap_read_errors(source: object) -> Iterator[None]:
    """Convert any exception that a parser raises into an `InputError` that names ``source``."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
    except Exception as error:
        if isinstance(error, ImportError) or is_machine_fault(error):
            raise
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror}; check the path and its permissions"
        else:
            cause = f"it may be damaged or truncated ({error}); download or save it again"
        raise InputError(f"{source}: cannot be read: {cause}") from error


def cache_file_contents[Contents](
    load: Callable[[Path], Contents],
) -> Callable[[str | os.PathLike[str]], Contents]:
    """Cache the result of ``load`` for each path, until that file changes."""
    load_cached = lru_cache(maxsize=4)(lambda path, *stamp: load(path))

    @wraps(load)
    def load_if_changed(name: str | os.PathLike[str]) -> Contents:
        with wrap_read_errors(name):
            stat = (path := Path(name).expanduser()).stat()
        return load_cached(path, stat.st_ino, stat.st_mtime_ns, stat.st_size)

    return load_if_changed


def require_known_version(path: object, version: int, newest_version: int) -> None:
    if version > newest_version:
        raise InputError(
            f"{path} has format version {version}, and this starbeat reads up to {newest_version}; "
            "upgrade starbeat"
        )


def require_writable_directory(directory: Path) -> None:
    """Raise `InputError` unless ``directory`` is writable, or can be created."""
    nearest_existing = next(
        path for path in (directory, *directory.absolute().parents) if os.path.lexists(path)
    )
    if not nearest_existing.is_dir():
        raise InputError(
            f"{nearest_existing} must be a directory, and is a file; choose another path with -o"
        )
    if not os.access(nearest_existing, os.W_OK):
        raise InputError(f"{nearest_existing}: no permission to write there; choose another path with -o")


def require_not_input(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Raise `InputError` if one of ``outputs`` is one of ``inputs``, under any name or link."""
    existing = {
        (status.st_dev, status.st_ino): path for path in outputs if path.exists() for status in [path.stat()]
    }
    for source in inputs if existing else ():
        if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).exists():
            status = path.stat()
            if output := existing.get((status.st_dev, status.st_ino)):
                raise InputError(f"{output} is an input, and would be replaced; choose another path with -o")


def require_new_file(path: Path, *, overwrite: bool, inputs: Iterable[object] = ()) -> None:
    require_writable_directory(path.parent)
    require_not_input([path], inputs)
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file with -o")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists; choose another name with -o, or give --overwrite to replace it")


def require_suffix(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` on success and is deleted on failure."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:200]}.starbeat-partial")
    try:
        yield temporary
        # Windows flushes only a file that is open for writing.
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
