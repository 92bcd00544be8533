"""The entry points of a worker process. The module is quick to import, so that Ctrl-C is ignored early."""

import gc
import os
import signal
import threading
from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from starbeat.startup import import_arrow_without_pandas, reduce_garbage_collection


def initialize_worker(parent_pipe: Connection) -> None:
    """Exit as soon as the parent closes ``parent_pipe`` or dies, and leave Ctrl-C to the parent."""

    def wait_for_parent_exit() -> None:
        try:
            parent_pipe.poll(None)
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent_exit, daemon=True).start()
    reduce_garbage_collection()
    import_arrow_without_pandas()


def run_task[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    result = function(*arguments)
    _freeze_loaded_objects()
    return result


@cache
def _freeze_loaded_objects() -> None:
    """Exempt the modules and kernels that the first task loaded from the pool's periodic collections."""
    gc.freeze()
