"""Dataclasses whose fields are arrays with an entry a row."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class ByRow:
    """A field may also be None, or itself a `ByRow`."""

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(_select_rows(field, rows) for field in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(
            *(
                values[0].joined(values) if isinstance(values[0], ByRow) else np.concatenate(values)
                for values in fields
            )
        )


def _select_rows(field: Any, rows: NDArray[Any]) -> Any:
    return field.take(rows) if isinstance(field, ByRow) else None if field is None else field[rows]
