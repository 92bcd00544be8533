"""Settings that shorten the start of a process that starbeat owns: the command line, or a worker."""

import gc
import sys

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Objects are distributed among workers, so a thread pool inside each would only compete with them."""


class _PandasBlocker:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def import_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, at its first array, and importing it would add half a second."""
    if not {"pandas", "pyarrow"} & sys.modules.keys():
        import pyarrow

        sys.meta_path.insert(0, finder := _PandasBlocker())
        try:
            pyarrow.array([0])
        finally:
            sys.meta_path.remove(finder)


def reduce_garbage_collection() -> None:
    """Loading Numba allocates a million long-lived objects; scanning them takes a third of a one-star run."""
    gc.set_threshold(100_000)
