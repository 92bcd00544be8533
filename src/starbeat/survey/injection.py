"""An input whose objects are simulated sources added to a sample of another input's curves."""

import hashlib
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy import units

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.readers.inputs import Input
from starbeat.readers.objects.assemble import ReadResult
from starbeat.readers.objects.statistics import ReadStatistics
from starbeat.readers.options import ReadOptions
from starbeat.readers.planning.partitions import Partition, PartitionPlan, SizePolicy, split_by_points
from starbeat.simulation import Cadence, inject_source
from starbeat.simulation.populations import draw_unobserved_source

TRUTH_COLUMNS = ("host_id", "mean_mag", "span", "injected_class", "injected_period", "injected_amplitude")
_HOST_PART_POINTS = 2**17
_FILE_STATISTICS = ("layouts", "unreadable", "n_unreadable", "skipped", "n_skipped")


class Host(NamedTuple):
    """``sort_key`` is a hash of the seed and the id, so that the sample does not depend on the partition."""

    sort_key: bytes
    id: str
    point_count: int
    part_index: int


class Injection(NamedTuple):
    number: int
    host_id: str
    class_name: str


def _compute_mean_magnitude(curve: LightCurve) -> float:
    """Return the main band's median: AB for flux densities, instrumental for other fluxes, or NaN."""
    median = float(np.median(curve.select_band().value))
    if curve.kind == "mag":
        return median
    if curve.is_difference or median <= 0:
        return math.nan
    unit = units.Unit(curve.unit or "", parse_strict="silent")
    return (
        float((median * unit).to_value(units.ABmag))
        if unit.is_equivalent(units.Jy)
        else -2.5 * math.log10(median)
    )


def inject_into_host(injection: Injection, host: LightCurve, seed: int) -> LightCurve:
    """Return the injected curve, with the values of ``TRUTH_COLUMNS`` in its ``meta``."""
    rng = np.random.default_rng([seed, injection.number])
    source = draw_unobserved_source(injection.class_name, rng, Cadence.from_curve(host))
    truth = (host.id, _compute_mean_magnitude(host), host.span, source.label, source.period, source.amplitude)
    meta = {**host.meta, **dict(zip(TRUTH_COLUMNS, truth, strict=True))}
    return inject_source(source, host, rng)._replace(id=f"injection-{injection.number + 1}", meta=meta)


@dataclass(frozen=True)
class InjectedPart:
    host_part: Partition
    injections: Sequence[Injection]
    seed: int

    @property
    def n_objects(self) -> int:
        return len(self.injections)

    def read(self) -> ReadResult:
        hosts = {curve.id: curve for curve in self.host_part.read().curves}
        curves = [
            inject_into_host(injection, hosts[injection.host_id], self.seed) for injection in self.injections
        ]
        (statistics := ReadStatistics()).count_curves(curves)
        for curve in curves:
            statistics.bands.update(curve.points_by_band)
        return ReadResult(curves, {}, statistics)


class InjectedInput(Input):
    """``count`` injections of each of ``class_names``. Hosts repeat only once every one has been used."""

    def __init__(
        self, given: Any, options: ReadOptions, class_names: Sequence[str], count: int, seed: int
    ) -> None:
        super().__init__(given, options)
        self.class_names, self.count, self.seed = class_names, count, seed

    def compute_fingerprint(self) -> str:
        key = repr((super().compute_fingerprint(), self.class_names, self.count))
        return hashlib.blake2b(key.encode(), digest_size=16).hexdigest()

    def _iter_hosts(self, parts: Sequence[Partition], statistics: ReadStatistics) -> Iterator[Host]:
        for part_index, part in enumerate(parts):
            reading = part.read()
            statistics.add(reading.statistics)
            for curve in reading.curves:
                if len(curve) and curve.id not in reading.refused:
                    sort_key = hashlib.blake2b(repr((self.seed, curve.id)).encode(), digest_size=8).digest()
                    yield Host(sort_key, curve.id, len(curve), part_index)

    def plan(self, get_size: SizePolicy, scratch: Path | None = None) -> PartitionPlan:
        host_plan = super().plan(lambda _: _HOST_PART_POINTS, scratch)
        statistics = ReadStatistics()
        statistics.add(host_plan.statistics)
        hosts = heapq.nsmallest(self.count, self._iter_hosts(host_plan.parts, statistics))
        statistics.require_light_curves(self.name)
        if not hosts:
            raise InputError(f"{self.name} has no usable light curve to inject into")
        by_part: dict[int, list[tuple[Injection, int]]] = defaultdict(list)
        for number in range(self.count * len(self.class_names)):
            host_index, class_index = divmod(number, len(self.class_names))
            host = hosts[host_index % len(hosts)]
            injection = Injection(number, host.id, self.class_names[class_index])
            by_part[host.part_index].append((injection, host.point_count))
        chunk_points = get_size(sum(points for entries in by_part.values() for _, points in entries))
        parts: list[Partition] = []
        for part_index, entries in sorted(by_part.items()):
            injections, point_counts = zip(*entries, strict=True)
            for start, stop in split_by_points(np.array(point_counts), chunk_points):
                parts.append(InjectedPart(host_plan.parts[part_index], injections[start:stop], self.seed))
        # The parts count the injected curves; only what concerns the files is kept from the hosts.
        return PartitionPlan(
            parts, ReadStatistics(**{name: getattr(statistics, name) for name in _FILE_STATISTICS})
        )
