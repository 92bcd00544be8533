"""A run's output directory. ``catalog.parquet`` exists only once a run has finished.

Until then ``.unfinished/`` holds a work directory for the run, with ``run.json``, a file for each finished
chunk, and the sorted input if it needed sorting.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa

from starbeat.catalog.ownership import CURVES, LABELS, REPORT, UPDATE_INDEX, is_from_run, is_result
from starbeat.catalog.storage import FILE_NAME, METADATA_KEY, read_metadata
from starbeat.disk import (
    require_known_version,
    require_new_file,
    require_not_input,
    require_writable_directory,
    write_atomically,
)
from starbeat.errors import InputError, is_machine_fault
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.settings import Execution
from starbeat.survey.chunks import Chunk
from starbeat.survey.fingerprint import list_differences

FORMAT_VERSION = 2
UNFINISHED = ".unfinished"
LOCK = ".lock"
_MANIFEST = "run.json"


class OutputDirectory:
    """``result_names`` lists the files that the run writes, and ``inputs`` what it must not replace."""

    def __init__(
        self, path: Path, identity: dict[str, Any], result_names: list[str], inputs: list[Any]
    ) -> None:
        self.path, self.identity, self.result_names, self.inputs = path, identity, result_names, inputs
        self.catalog = path / FILE_NAME
        name = hashlib.blake2b(json.dumps(identity, sort_keys=True).encode(), digest_size=8).hexdigest()
        self.work_directory = path / UNFINISHED / name
        self._committed_directory = path / UNFINISHED / "committed"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other runs. The operating system releases the lock when the process ends."""
        is_new = not self.path.exists()
        require_writable_directory(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        file_lock = filelock.FileLock(self.path / LOCK, blocking=False)
        try:
            file_lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"another run is writing to {self.path}; wait for it, or choose another directory"
            ) from None
        try:
            self._move_committed_results()
            yield
        except InputError:
            if not self.list_chunks():
                self.discard_work()
            if is_new and {entry.name for entry in self.path.iterdir()} <= {LOCK}:
                # Windows cannot delete a file that is open.
                file_lock.release()
                shutil.rmtree(self.path)
            raise
        finally:
            file_lock.release()

    def require_replaceable(self, other_names: list[str], *, overwrite: bool) -> None:
        """Refuse to replace an input, or without ``overwrite`` any file that starbeat did not write."""
        paths = [self.path / name for name in (*self.result_names, *other_names)]
        require_not_input(paths, self.inputs)
        for path in paths:
            is_replaceable = path.name == UPDATE_INDEX or is_result(path) or self._is_truncated(path)
            require_new_file(path, overwrite=overwrite or is_replaceable)

    def _is_truncated(self, path: Path) -> bool:
        """Whether it is a side table of the catalogue here that has lost its contents."""
        return (
            path.is_file()
            and not path.stat().st_size
            and path.name in self._read_metadata().get("tables", ())
        )

    def _read_metadata(self) -> dict[str, Any]:
        try:
            return read_metadata(self.catalog)
        except InputError:
            return {}

    def is_finished(self, execution: Execution) -> bool:
        """Whether this run's catalogue and side tables are here. Another run's results need an option."""
        if self.catalog.exists() and not execution.overwrite:
            try:
                metadata = read_metadata(self.catalog)
            except InputError as error:
                raise self._build_conflict_error("other results", [str(error)]) from None
            if differences := list_differences(metadata, self.identity, is_update=execution.update):
                can_update = not list_differences(metadata, self.identity, is_update=True)
                raise self._build_conflict_error("other results", differences, can_update=can_update)
            if not list_differences(metadata, self.identity) and self._has_tables(metadata):
                return True
        for directory in () if execution.overwrite else self._list_other_runs():
            if any(directory.glob("*.arrow")) and (manifest := _read_manifest(directory)):
                differences = list_differences(manifest, self.identity, is_update=execution.update)
                if differences:
                    raise self._build_conflict_error("another run, unfinished", differences)
        return False

    def _has_tables(self, metadata: dict[str, Any], *other_names: str) -> bool:
        names = (*metadata["tables"], *other_names)
        return all(is_from_run(self.path / Path(name).name, metadata) for name in names)

    def get_updatable_metadata(self) -> dict[str, Any] | None:
        """Return the metadata of the catalogue here, if this run can reuse its rows."""
        metadata = self._read_metadata()
        is_compatible = metadata and not list_differences(metadata, self.identity, is_update=True)
        return metadata if is_compatible and self._has_tables(metadata, UPDATE_INDEX) else None

    def get_first_input(self, *, is_update: bool) -> str:
        """Return the input fingerprint of the run that a series of updates began with."""
        metadata = self._read_metadata()
        is_continued = metadata and (is_update or metadata["input"] == self.identity["input"])
        return str(metadata.get("first_input", metadata["input"]) if is_continued else self.identity["input"])

    def _build_conflict_error(
        self, what: str, differences: list[str], *, can_update: bool = False
    ) -> InputError:
        options = "--update to measure only what changed, or --overwrite" if can_update else "--overwrite"
        return InputError(
            f"{self.path} holds {what} (what differs: {', '.join(differences)}); choose another directory, "
            f"or give {options}"
        )

    def _list_other_runs(self) -> list[Path]:
        manifests = self.work_directory.parent.glob(f"*/{_MANIFEST}")
        return [path.parent for path in manifests if path.parent != self.work_directory]

    def get_chunk_points(self, default: int) -> int:
        """Return the chunk size that the run began with. A new run begins with ``default``."""
        if manifest := _read_manifest(self.work_directory):
            return int(manifest["chunk_points"])
        for number in self.list_chunks():
            self._get_chunk_path(number).unlink()
        with write_atomically(self.work_directory / _MANIFEST) as temporary:
            manifest = {"format_version": FORMAT_VERSION, **self.identity, "chunk_points": default}
            temporary.write_text(json.dumps(manifest, indent=1))
        return default

    def _get_chunk_path(self, number: int) -> Path:
        return self.work_directory / f"{number}.arrow"

    def list_chunks(self) -> set[int]:
        return {int(path.stem) for path in self.work_directory.glob("*.arrow") if path.stem.isdecimal()}

    def is_chunk_readable(self, number: int) -> bool:
        try:
            self.load_chunk(number).rows.validate(full=True)
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
            if is_machine_fault(error):
                raise
            return False
        return True

    def save_chunk(self, number: int, chunk: Chunk) -> None:
        notes = {"tally": chunk.statistics.to_json(), "n_known": chunk.n_known}
        rows = chunk.rows.replace_schema_metadata({METADATA_KEY: json.dumps(notes)})
        # Arrow writes each buffer separately, which would be several system calls for each column.
        buffer = pa.BufferOutputStream()
        with pa.ipc.new_file(buffer, rows.schema) as writer:
            writer.write(rows)
        with write_atomically(self._get_chunk_path(number)) as temporary:
            temporary.write_bytes(buffer.getvalue())

    def load_chunk(self, number: int) -> Chunk:
        rows = pa.ipc.open_file(self._get_chunk_path(number).read_bytes()).get_batch(0)
        notes = json.loads(rows.schema.metadata[METADATA_KEY])
        return Chunk(rows, ReadStatistics.from_json(notes["tally"]), notes["n_known"])

    def create_results_directory(self) -> Path:
        """Return an empty directory for the files that `publish` moves into place."""
        shutil.rmtree(directory := self.work_directory / "results", ignore_errors=True)
        directory.mkdir(parents=True)
        return directory

    def publish(self, results_directory: Path, *, is_update: bool) -> None:
        """Replace any older run's files, which are kept until this moment, with the finished ones.

        Renaming ``results_directory`` commits the run. If the process is killed after that, the next `lock`
        moves the remaining files.
        """
        metadata = self._read_metadata()
        names = (*metadata["tables"], CURVES, REPORT) if metadata else ()
        paths = [self.path / Path(name).name for name in names]
        obsolete = [
            path for path in paths if is_result(path) and not (results_directory / path.name).exists()
        ]
        if metadata.get("settings", {}).get("reddening_map") and (self.path / LABELS).exists():
            obsolete.append(self.path / LABELS)
        for path in obsolete:
            with suppress(InputError):
                require_not_input([path], self.inputs)
                if is_update and path.name == LABELS:
                    # The user may have edited these labels, and has not given --overwrite.
                    path.replace(path.with_name(f"{LABELS}.previous"))
                else:
                    path.unlink()
        results_directory.rename(self._committed_directory)
        self._move_committed_results()
        for directory in self._list_other_runs():
            shutil.rmtree(directory)

    def _move_committed_results(self) -> None:
        if self._committed_directory.is_dir():
            # The catalogue comes last, since it marks the run as finished.
            for path in sorted(self._committed_directory.iterdir(), key=lambda path: path.name == FILE_NAME):
                path.replace(self.path / path.name)
            self._committed_directory.rmdir()

    def discard_work(self) -> None:
        # After the rename, a kill cannot leave a run with only some of its files.
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path / ".starbeat-discarded", ignore_errors=True)
            shutil.rmtree(self.work_directory.rename(self.path / ".starbeat-discarded"))
        with suppress(OSError):
            self.work_directory.parent.rmdir()


def _read_manifest(work_directory: Path) -> dict[str, Any]:
    """Return the contents of ``run.json``; empty if the file is missing or damaged."""
    try:
        manifest = dict(json.loads((work_directory / _MANIFEST).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return {}
    require_known_version(work_directory, manifest.get("format_version", 0), FORMAT_VERSION)
    return manifest if "chunk_points" in manifest else {}
