"""Unusable input, an unusable curve, and faults of the machine."""

import errno

_MACHINE_ERRORS = {
    *(errno.EIO, errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ESTALE),
    *(errno.EAGAIN, errno.ETIMEDOUT, errno.ENOTCONN),
}


def is_machine_fault(error: BaseException) -> bool:
    """Return whether ``error`` comes from the machine and not the input, so that a retry may succeed."""
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno in _MACHINE_ERRORS)


class InputError(ValueError):
    """Input or options that cannot be used. The message says why, and what to do."""


class UnusableCurve(InputError):
    """One light curve that cannot be measured. In a run it gets ``status`` and nulls."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message

    def copy(self) -> UnusableCurve:
        """Return the same failure without its traceback, whose frames hold the object's arrays."""
        return UnusableCurve(self.status, self.message)
