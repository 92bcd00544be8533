"""A progress bar on a terminal, and a periodic line in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from starbeat.survey.runner import Progress

SECONDS_BETWEEN_LINES = 30


class _LogProgress(Progress):
    def __init__(self) -> None:
        self.total_count = self.finished_count = 0
        self.last_update_time = time.monotonic()
        self.lock = threading.Lock()

    def start(self, n_objects: int, n_done_before: int) -> None:
        self.total_count, self.finished_count = n_objects, n_done_before
        if n_done_before:
            print(f"Resuming: {n_done_before:,} of {n_objects:,} objects are already done.", file=sys.stderr)

    def advance(self, n_objects: int) -> None:
        with self.lock:
            self.finished_count += n_objects
            self.show()

    def show(self) -> None:
        if time.monotonic() > self.last_update_time + SECONDS_BETWEEN_LINES:
            self.last_update_time = time.monotonic()
            print(f"{self.finished_count:,} of {self.total_count:,} objects", file=sys.stderr)


class _TerminalProgress(_LogProgress):
    def __init__(self) -> None:
        from rich import console, progress

        super().__init__()
        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        self.bar = progress.Progress(
            *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4
        )
        self.task = self.bar.add_task("Reading", total=None)

    def start(self, n_objects: int, n_done_before: int) -> None:
        super().start(n_objects, n_done_before)
        self.bar.reset(self.task, description="Measuring", total=n_objects, completed=n_done_before)

    def show(self) -> None:
        if time.monotonic() > self.last_update_time + 0.1:
            self.last_update_time = time.monotonic()
            self.bar.update(self.task, completed=self.finished_count)


@contextmanager
def show_progress() -> Iterator[Progress]:
    if sys.stderr.isatty():
        progress_bar = _TerminalProgress()
        with progress_bar.bar:
            yield progress_bar
    else:
        yield _LogProgress()
