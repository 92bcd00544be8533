"""Class labels by id, from a plain table, or the decisions exported from a review."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from starbeat.errors import InputError
from starbeat.readers.plain import ID, open_table

DECISIONS = ("accept", "reject", "relabel")
# Exports put an apostrophe before a cell that a spreadsheet would run as a formula.
_FORMULA_ESCAPE = re.compile(r"^'(?=\s*[=+\-@])")


def read_labels(source: Any, *, rejected_as: str | None = None) -> dict[str, str]:
    """Return the class of each labelled object.

    Parameters
    ----------
    source
        A mapping from id to class; or a file or table with the columns ``id`` and ``label`` or ``class``,
        and optionally ``decision`` (accept, reject or relabel). Rows without a label are left out.
    rejected_as
        The class of rejected rows. By default they are left out.
    """
    if isinstance(source, Mapping) and all(isinstance(label, str) for label in source.values()):
        return {str(id): label for id, label in source.items() if label}
    labels: dict[str, str] = {}
    with open_table(source, ("id", "label", "class")) as table:
        ids, names = table.read_texts(ID).tolist(), table.read_texts("label|class|type|vartype").tolist()
        decisions = table.read_texts("decision").tolist() if table.has("decision") else [""] * len(ids)
        for id, name, decision in zip(ids, names, map(str.lower, decisions), strict=True):
            if decision not in ("", *DECISIONS):
                raise InputError(f"the decision for {id!r} is {decision!r}; use {', '.join(DECISIONS)}")
            id = _FORMULA_ESCAPE.sub("", id)
            label = rejected_as if decision == "reject" else _FORMULA_ESCAPE.sub("", name)
            if id and label and labels.setdefault(id, label) != label:
                raise InputError(f"it labels {id!r} both {labels[id]!r} and {label!r}")
    return labels


def require_matches(ids: Sequence[str], labels: Mapping[str, str]) -> None:
    """Raise `InputError` if no id in `labels` is among `ids`, and warn if only some are."""
    unmatched = set(labels).difference(ids)
    if len(unmatched) == len(labels):
        raise InputError(
            f"no light curve has a label: the curves have ids such as {next(iter(ids), '')!r}, and the "
            f"labels such as {next(iter(labels), '')!r}; make them agree"
        )
    if unmatched:
        counts = f"{len(unmatched):,} of {len(labels):,}"
        warnings.warn(f"{counts} labels have no usable curve, such as {min(unmatched)!r}", stacklevel=2)
