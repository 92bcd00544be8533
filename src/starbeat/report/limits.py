"""Which of a catalogue's values are limits or unconstrained, so that the page can mark them."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starbeat.numerics.jit import Bools, Floats, Ints
from starbeat.survey.selection import get_float_column

type Rows = pa.RecordBatch | pa.Table

_COHERENCE_BOUND = 1e6
"""The upper bound of the coherence fit, which sets no flag."""
_SOURCE_PARAMETERS = {
    "coherence_tau": "coherence",
    "quasar_tau_rest": "quasar_tau",
    "quasar_sigma_hat": "quasar_sigma",
    "quasar_sigma_hat_rest": "quasar_sigma",
}
"""A derived column is at a bound when the fitted parameter is."""


class ValueKind(IntEnum):
    """``assets/data.js`` has the same codes."""

    MEASURED = 0
    LOWER_LIMIT = 1
    UPPER_LIMIT = 2
    UNCONSTRAINED = 3
    AT_BOUND = 4


def list_required_columns(name: str) -> Iterator[str]:
    """Yield the columns that `classify_values` and `get_plotted_values` read for the column ``name``."""
    yield from (name, "flags", "coherence", "coherence_is_limit", "period_significant")
    yield from (f"{name}_{suffix}" for suffix in ("low", "high", "limit"))


def _match_pattern(rows: Rows, name: str, pattern: str) -> Bools:
    if name not in rows.schema.names or not pa.types.is_string(rows[name].type):
        return np.zeros(len(rows), bool)
    return np.asarray(pc.match_substring_regex(rows[name], pattern).fill_null(False))


def _has_flag(rows: Rows, flag: str) -> Bools:
    return _match_pattern(rows, "flags", rf"(^|,)\Q{flag}\E(,|$)")


def classify_values(rows: Rows, name: str) -> Ints:
    """Return the `ValueKind` of each row's value in the column ``name``."""
    values, low, high = (get_float_column(rows, name + suffix) for suffix in ("", "_low", "_high"))
    has_interval = f"{name}_high" in rows.schema.names and f"{name}_low" in rows.schema.names
    # The interval of a timescale is open below when it reaches zero.
    has_low, has_high = np.isfinite(low) & ((low > 0) | (not name.endswith("tau"))), np.isfinite(high)
    is_lower, is_upper, is_unconstrained = (
        (has_interval & interval_test)
        | _has_flag(rows, f"{name}_{flag}")
        | _match_pattern(rows, f"{name}_limit", f"^{flag.removesuffix('_limit')}$")
        for flag, interval_test in (
            ("lower_limit", has_low & ~has_high),
            ("upper_limit", has_high & ~has_low),
            ("unconstrained", np.isfinite(low) & ~has_low & ~has_high),
        )
    )
    parameter = _SOURCE_PARAMETERS.get(name, name)
    is_at_bound = _has_flag(rows, f"{parameter}_at_bound")
    if parameter == "coherence":
        is_lower |= get_float_column(rows, "coherence_is_limit") == 1
        is_at_bound |= get_float_column(rows, "coherence") > 0.99 * _COHERENCE_BOUND
    if name == "period":
        is_unconstrained |= get_float_column(rows, "period_significant") == 0
    conditions = {
        ValueKind.MEASURED: np.isnan(values),
        ValueKind.LOWER_LIMIT: is_lower,
        ValueKind.UPPER_LIMIT: is_upper,
        ValueKind.AT_BOUND: is_at_bound,
        ValueKind.UNCONSTRAINED: is_unconstrained,
    }
    return np.select(list(conditions.values()), list(conditions)).astype(np.uint8)


def get_plotted_values(rows: Rows, name: str) -> Floats:
    """Return the column's values, with the closed end of the interval in place of each limit."""
    kinds, values = classify_values(rows, name), get_float_column(rows, name)
    for kind, suffix in ((ValueKind.LOWER_LIMIT, "low"), (ValueKind.UPPER_LIMIT, "high")):
        ends = get_float_column(rows, f"{name}_{suffix}")
        values = np.where((kinds == kind) & np.isfinite(ends), ends, values)
    return values
