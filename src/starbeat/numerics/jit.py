"""How every kernel is compiled: cached on disk, without the GIL, dividing as NumPy does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.ccallback import CFunc
from numpy.typing import NDArray

from starbeat.numerics.cache import attach_cache

Floats = NDArray[np.float64]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

# Sums may be reordered, so that they vectorise; infinities and NaNs keep their meaning.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}

Compiled = Callable[..., Any]


def kernel(function: Compiled) -> Any:
    """Compile a function that Python calls. It releases the GIL."""
    return attach_cache(numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function), function)


def jit_with_gil(function: Compiled) -> Any:
    """Compile a `kernel` that keeps the GIL, for work so short that releasing it would cost more."""
    return attach_cache(numba.njit(no_cfunc_wrapper=True, **OPTIONS)(function), function)


def compile_callback(function: Compiled, signature: Any) -> Any:
    """Compile a C function now, for kernels to call at its ``address``."""
    compiled = attach_cache(CFunc(function, (signature.args, signature.return_type), {}, OPTIONS), function)
    compiled.compile()
    return compiled


step = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
"""A function that only kernels call. It is cached as part of them."""

scalar_step = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **OPTIONS)
"""A `step` that allocates nothing. Without reference counting it compiles and runs faster."""

inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
"""A step that LLVM inlines into its callers."""

unrolled = numba.njit(inline="always", **OPTIONS)
"""A step that Numba inlines before type inference, and so compiles only as part of its caller."""


@contextmanager
def on_first_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call ``announce`` once if anything inside the block has to be compiled."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:run_pass", Listener()):
        yield


# Freeing one large block raises glibc's mmap threshold. Otherwise every curve's spectrum is
# unmapped and page-faulted in again, which costs as much as computing it.
np.empty(30_000_000, np.uint8)
