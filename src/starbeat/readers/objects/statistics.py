"""Counts of what was read, which can be summed across partitions."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.readers.dialects.recognition import PLAIN

MAX_MESSAGES = 100


@dataclass
class ReadStatistics:
    """`layouts` counts files by their layout, as JSON. The lists of messages stop at `MAX_MESSAGES`."""

    n_objects: int = 0
    n_objects_usable: int = 0
    n_objects_timed: int = 0  # Those with more than one epoch.
    n_rows: int = 0
    n_usable: int = 0
    n_unreadable: int = 0
    n_skipped: int = 0
    most_segments: int = 0
    bands: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    time_systems: Counter[str] = field(default_factory=Counter)
    layouts: Counter[str] = field(default_factory=Counter)
    unreadable: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, other: Self) -> None:
        for name, value in vars(other).items():
            total = max(self.most_segments, value) if name == "most_segments" else getattr(self, name) + value
            setattr(self, name, total[:MAX_MESSAGES] if isinstance(total, list) else total)

    def count_curves(self, curves: list[LightCurve]) -> None:
        """Add the counts of `curves`, except for their bands."""
        self.n_objects += len(curves)
        for curve in curves:
            self.n_rows += curve.n_rows
            if curve.dropped:
                self.dropped.update(curve.dropped)
            if point_count := len(curve.time):
                self.n_usable += point_count
                self.n_objects_usable += 1
                self.n_objects_timed += bool(curve.time[-1] > curve.time[0])
                self.units[curve.unit_name] += 1

    def to_json(self) -> dict[str, Any]:
        return {name: dict(item) if isinstance(item, Counter) else item for name, item in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        counters = {name: Counter(item) for name, item in stored.items() if isinstance(item, dict)}
        return cls(**dict[str, Any](stored, **counters))

    def report(self) -> dict[str, Any]:
        """Return what ``starbeat inspect --json`` prints."""
        report = self.to_json() | {"bands": dict(sorted(self.bands.items()))}
        report["layouts"] = [json.loads(text) | {"n_files": count} for text, count in self.layouts.items()]
        del report["n_objects_timed"]
        return report

    def require_light_curves(self, source: str) -> None:
        """Raise `InputError` if nothing in `source` could be read, or if it is a catalogue of objects."""
        if not self.layouts:
            skipped = sorted(self.skipped, key=lambda message: "not a data file" in message)
            problem = [*self.unreadable, *skipped, f"{source}: it holds no data"][0]
            count = self.n_unreadable + self.n_skipped - 1
            raise InputError(problem + f"\nNor could the other {count:,} files be used." * (count > 0))
        if not self.n_objects:
            raise InputError(f"{source}: it has no rows")
        is_plain = all(json.loads(layout).get("dialect") == PLAIN.name for layout in self.layouts)
        if is_plain and self.n_objects_usable > 2 and not self.n_objects_timed:
            raise InputError(
                f"{source}: each of its {self.n_objects:,} objects has a single epoch, so it is a catalogue "
                "and not light curves. If its id column only numbers the rows, give --id-column none"
            )
