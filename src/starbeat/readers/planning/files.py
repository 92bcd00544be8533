"""Expansion of files, directories and globs, and the object names and bands that their paths imply."""

import glob
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from starbeat.catalog.ownership import list_output_names, read_stamp
from starbeat.errors import InputError
from starbeat.readers.names import BANDS
from starbeat.readers.objects.origin import Origin, escape_surrogates

_NOT_DATA = re.compile(
    r"(?i)^[._]|^(readme|license|md5sum)|^(nohup|slurm-[\d_]+)\.(out|err)$|~$"
    r"|\.(md|rst|json|ya?ml|toml|html?|pdf|png|jpe?g|gif|svg|e?ps|py|ipynb|sh|log|crc|properties)$"
)
_DESIGNATION = re.compile(r"(?i)OGLE-|ASASSN|ZTF\d\d|TIC|KIC|EPIC|Gaia")


def list_input_files(source: object, *, excluded_outputs: Collection[Path] = ()) -> list[str]:
    """Return the files that `source` names. Directory searches omit starbeat's own `excluded_outputs`."""
    items = source if isinstance(source, list | tuple) else [source]
    outputs = {os.path.realpath(path) for path in excluded_outputs if read_stamp(path)}
    files = find_files([item for item in items if isinstance(item, str | os.PathLike)], [])
    return [
        file.path
        for file in files
        if not (outputs and file.is_discovered and os.path.realpath(file.path) in outputs)
    ]


def find_files(inputs: Sequence[str | os.PathLike[str]], ignored: list[Path]) -> list[Origin]:
    """Return each data file among `inputs` once. Files that are skipped by name are appended to `ignored`."""
    origins: dict[str, Origin] = {}
    for pattern in inputs:
        path = Path(pattern).expanduser()
        matches = [path] if path.exists() else _expand_glob(path, ignored)
        if not matches:
            raise InputError(f"{pattern}: no such file or directory")
        for match in (Path(os.path.normpath(match.absolute())) for match in matches):
            files = list(_walk_directory(match, ignored)) if match.is_dir() else [_make_origin(match)]
            if not files and len(matches) == 1:
                advice = "; for its results, open report.html" if list_output_names(match) else ""
                raise InputError(f"{pattern}: the directory holds no data files{advice}")
            for origin in files:
                origins.setdefault(origin.path, origin)
    return _disambiguate_names(list(origins.values()))


def _expand_glob(pattern: Path, ignored: list[Path]) -> list[Path]:
    """Return the matches without those that a directory search would skip, unless that leaves none."""
    matches = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    outputs = {directory: list_output_names(directory) for directory in {match.parent for match in matches}}
    matches = [match for match in matches if match.name not in outputs[match.parent]] or matches
    if data_files := [match for match in matches if not _NOT_DATA.search(match.name)]:
        ignored += sorted(set(matches) - set(data_files))
    return data_files or matches


def _make_origin(path: Path, *, is_discovered: bool = False) -> Origin:
    (stem, extension), directory = _split_extension(path.name), path.parent
    band = next((band for band in (extension, directory.name) if band in BANDS), None)
    directory = directory.parent if directory.name in BANDS else directory
    name = escape_surrogates(unicodedata.normalize("NFC", stem))
    return Origin(str(path), name, band, str(directory), is_discovered)


def _split_extension(file_name: str) -> tuple[str, str]:
    """Return the stem and extension, ignoring compression. The .3 of ``170000-2407.3`` is no extension."""
    name = re.sub(r"\.(gz|bz2|xz|zstd?)$", "", file_name)
    return (match[1], match[2]) if (match := re.fullmatch(r"(.+)\.([A-Za-z]\w{0,7})", name)) else (name, "")


def _walk_directory(root: Path, ignored: list[Path]) -> Iterator[Origin]:
    visited, logs = set(), set(filter(None, map(_get_inode, (1, 2))))
    for directory, subdirectories, file_names in root.walk(follow_symlinks=True):
        is_revisit = directory.resolve() in visited
        visited.add(directory.resolve())
        dataset = None if is_revisit else _find_hats_dataset(directory, file_names)
        subdirectories[:] = sorted(name for name in subdirectories if name[0] not in "._")
        if is_revisit or dataset:
            subdirectories.clear()
            file_names.clear()
        for path in sorted(dataset.glob("Norder=*/**/*"), key=_extract_numbers) if dataset else ():
            if path.is_file() and not _NOT_DATA.search(path.name):
                origin = _make_origin(path, is_discovered=True)
                yield origin._replace(directory=str(dataset), is_hats_partition=True)
        outputs = list_output_names(directory)
        for path in (directory / name for name in sorted(set(file_names) - outputs) if name[0] not in "._"):
            if logs and _get_inode(path) in logs:
                continue
            if _NOT_DATA.search(path.name):
                ignored.append(path)
            else:
                yield _make_origin(path, is_discovered=True)


def _get_inode(file: Path | int) -> tuple[int, int] | None:
    """Identify a regular file by path or descriptor, to recognise one to which this process prints."""
    with suppress(OSError):
        if os.path.isfile(file):  # noqa: PTH113
            return (status := os.stat(file)).st_dev, status.st_ino  # noqa: PTH116
    return None


def _extract_numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


def _find_hats_dataset(directory: Path, file_names: list[str]) -> Path | None:
    """Return the partitions' directory of a HATS catalogue, or of a collection's main catalogue."""
    if "collection.properties" in file_names:
        text = (directory / "collection.properties").read_text("utf-8", "replace")
        if match := re.search(r"hats_primary_table_url\s*=\s*(.+)", text):
            # The address may be where the collection was made, escaped for a URL or a properties file.
            addresses = (address := match[1].strip().replace("\\", "")), unquote(address)
            candidates = (directory / name for path in addresses for name in (Path(path).name, path))
            return next((path / "dataset" for path in candidates if path.is_dir()), None)
    is_hats = {"hats.properties", "properties"}.intersection(file_names) and (directory / "dataset").is_dir()
    return directory / "dataset" if is_hats else None


def _disambiguate_names(origins: list[Origin]) -> list[Origin]:
    """Keep ``x.j`` and ``x.k2`` apart, and ``a/lc.csv`` and ``b/lc.csv``, but not ``I/x`` and ``V/x``."""
    extensions = [_split_extension(origin.path.rpartition(os.sep)[2])[1] for origin in origins]
    variants, directories = defaultdict(set), defaultdict(set)
    for origin, extension in zip(origins, extensions, strict=True):
        variants[origin[1:4]].add(extension)
    for index, (origin, extension) in enumerate(zip(origins, extensions, strict=True)):
        if extension and len(variants[origin[1:4]]) > 1:
            origins[index] = origin = origin._replace(name=f"{origin.name}.{extension}")
        directories[origin.name].add(origin.directory)
    shared = (name for name in directories if len(directories[name]) > 1 and not _DESIGNATION.match(name))
    roots = {name: os.path.commonpath(list(directories[name])) for name in shared}
    for index, origin in enumerate(origins):
        if origin.name in roots:
            relative_path = Path(origin.directory).relative_to(roots[origin.name]) / origin.name
            origins[index] = origin._replace(name=relative_path.as_posix())
    return origins
