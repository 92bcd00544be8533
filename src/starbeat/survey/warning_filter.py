"""A missing period is no reason to doubt an object whose class has none."""

import pyarrow as pa
import pyarrow.compute as pc

APERIODIC_CLASSES = ("constant", "quasar", "supernova", "microlensing")


def drop_period_warnings(rows: pa.RecordBatch | pa.Table, class_column: str = "sample_class") -> pa.Array:
    """Return ``rows["warnings"]`` without ``period_*`` on aperiodic rows that have no significant period."""
    warnings = rows["warnings"]
    if not {class_column, "period_significant"} <= set(rows.schema.names):
        return warnings
    is_aperiodic = pc.and_(
        pc.is_in(pc.cast(rows[class_column], pa.string()), pa.array(APERIODIC_CLASSES)),
        pc.invert(pc.cast(rows["period_significant"], pa.bool_()).fill_null(False)),
    )
    remaining = pc.utf8_ltrim(pc.replace_substring_regex(warnings, r"(^|,)period_[^,]*", ""), ",")
    return pc.if_else(is_aperiodic, remaining, warnings)
