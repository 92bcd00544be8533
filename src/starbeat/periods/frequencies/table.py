"""A star's table of frequencies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.numerics.jit import Floats
from starbeat.periods.frequencies.prewhitening import Extraction, Prewhitener
from starbeat.periods.frequencies.sinusoids import sum_waves
from starbeat.plotting.figures import format_title
from starbeat.plotting.spectra import plot_amplitude_spectra
from starbeat.settings import MAX_MODES
from starbeat.spectra.sampling import build_frequency_grid, get_rounding_limit, require_measurable
from starbeat.spectra.signal import compute_median, preprocess_signal

_MAX_PARENT_COUNT = 6
_RESOLUTION_CYCLES = 1.5
"""Over the span: the limit of Loumos and Deeming (1978)."""


@dataclass(frozen=True)
class Frequency:
    """``amplitude sin(2 pi frequency (t - epoch) + phase)``, in the curve's unit, for the best-sampled band.

    ``snr`` is the amplitude over the mean amplitude of the noise around it. ``combination`` names the
    stronger modes whose sum it is, such as ``2f1`` or ``f1+f2``. ``unresolved`` means that another lies
    within 1.5 cycles over the span. ``alias`` is another frequency that fits nearly as well, if one does.
    """

    name: str
    frequency: float
    frequency_err: float
    amplitude: float
    amplitude_err: float
    phase: float
    phase_err: float
    snr: float
    combination: str | None
    unresolved: bool
    alias: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Frequencies:
    """A sequence of `Frequency`, strongest first.

    Attributes
    ----------
    epoch : float
        The time to which the phases refer: the middle of the data.
    residual : LightCurve
        The curve with the modes subtracted.
    """

    modes: tuple[Frequency, ...]
    epoch: float
    curve: LightCurve
    residual: LightCurve
    _prewhitener: Prewhitener

    def __len__(self) -> int:
        return len(self.modes)

    def __getitem__(self, index: int) -> Frequency:
        return self.modes[index]

    def __iter__(self) -> Iterator[Frequency]:
        return iter(self.modes)

    def __call__(self, time: Any, band: str | None = None) -> Floats:
        """Return the sum of the modes at `time` in `band`, without a constant term."""
        days = self.curve.convert_times(time) - self.epoch
        waves = (
            mode.amplitude * np.sin(math.tau * mode.frequency * days + mode.phase) for mode in self.modes
        )
        signal = self._prewhitener.signal
        scale = signal.scale[self.curve.band_names.index(band)] / signal.main_scale if band else 1.0
        return scale * sum(waves, np.zeros_like(days))

    def column(self, name: str) -> Floats:
        """Return the attribute ``name`` of `Frequency`, for every mode."""
        return np.array([getattr(mode, name) for mode in self.modes], float)

    @property
    def frequency(self) -> Floats:
        return self.column("frequency")

    @property
    def amplitude(self) -> Floats:
        return self.column("amplitude")

    @property
    def spectra(self) -> tuple[Floats, Floats, Floats]:
        """Frequencies, and the amplitudes there before and after the modes are subtracted."""
        prewhitener, signal = self._prewhitener, self._prewhitener.signal
        model = (self.curve.value - self.residual.value) / signal.scale[self.curve.band]
        before, after = (
            np.sqrt(prewhitener.compute_spectrum(values).clip(0)) * abs(signal.main_scale)
            for values in (signal.winsorized, signal.winsorized - model)
        )
        return prewhitener.grid.frequency, before, after

    def plot(self) -> Any:
        """Draw the amplitude spectra before and after, and return the two Matplotlib axes."""
        title = format_title(self.curve, f"{len(self)} frequencies")
        return plot_amplitude_spectra(
            *self.spectra, (self.frequency, self.amplitude), self.curve.unit_name, title
        )

    def __repr__(self) -> str:
        rows = (
            f"\n  {mode.name:4} {mode.frequency:12.6f} +- {mode.frequency_err:.1e} /d  {mode.amplitude:9.4g} "
            f"{self.curve.unit_name}  S/N {mode.snr:6.1f}  {mode.combination or ''}".rstrip()
            for mode in self.modes[:10]
        )
        return f"<Frequencies: {len(self)} found>" + "".join(rows) + "\n  ..." * (len(self) > 10)


def _generate_combinations(parents: list[int]) -> Iterator[dict[int, int]]:
    """Yield each combination to test, as a mapping from a parent mode's index to its multiple."""
    for parent in parents:
        yield from ({parent: order} for order in range(2, 31 if parent == parents[0] else 5))
    for (first, second), m, n in product(combinations(parents, 2), range(-2, 9), range(-2, 3)):
        # The strongest mode's harmonics have side peaks to a high order, as in a Blazhko star.
        if m and n and max(m, n) > 0 and (abs(m) + abs(n) <= 3 or (first == parents[0] and abs(n) == 1)):
            yield {first: m, second: n}


def _format_combination(multiples: dict[int, int]) -> str:
    terms = sorted(multiples.items(), key=lambda term: term[1] < 0)
    return "".join(f"{'-+'[n > 0]}{abs(n) if abs(n) > 1 else ''}f{mode + 1}" for mode, n in terms).lstrip("+")


def find_combinations(frequency: Floats, error: Floats, span: float) -> list[str | None]:
    """Return, for modes in order of strength, the simplest sum of stronger independent ones equal to each."""
    parents: list[int] = []
    candidates: list[dict[int, int]] = []
    names: list[str | None] = []
    value = variance = np.zeros(0)
    for index in range(len(frequency)):
        tolerance = (3 * np.sqrt(variance + error[index] ** 2)).clip(0.05 / span, 0.5 / span)
        matches = np.flatnonzero(np.abs(value - frequency[index]) < tolerance)
        names.append(_format_combination(candidates[matches[0]]) if len(matches) else None)
        if not len(matches) and len(parents) < _MAX_PARENT_COUNT:
            parents.append(index)
            candidates = sorted(
                _generate_combinations(parents),
                key=lambda combination: (len(combination), sum(map(abs, combination.values()))),
            )
            value = np.array(
                [sum(n * frequency[mode] for mode, n in combination.items()) for combination in candidates]
            )
            variance = np.array(
                [sum((n * error[mode]) ** 2 for mode, n in combination.items()) for combination in candidates]
            )
    return names


def _tabulate_modes(prewhitener: Prewhitener, extraction: Extraction) -> Iterator[Frequency]:
    order = [index for index in np.argsort(-extraction.amplitude).tolist() if extraction.is_mode[index]]
    waves, errors, scale = (
        extraction.fit.waves[order],
        extraction.errors[order],
        prewhitener.signal.main_scale,
    )
    names = find_combinations(waves[:, 0], errors[:, 0], prewhitener.span)
    for rank, ((frequency, cosine, sine), (error, cosine_err, sine_err)) in enumerate(
        zip(waves.tolist(), errors.tolist(), strict=True)
    ):
        amplitude, noise = math.hypot(cosine, sine), extraction.noise[order[rank]]
        close_count = np.count_nonzero(
            np.abs(waves[:, 0] - frequency) * prewhitener.span < _RESOLUTION_CYCLES
        )
        yield Frequency(
            f"f{rank + 1}", frequency, error,
            amplitude * abs(scale), math.hypot(cosine * cosine_err, sine * sine_err) / amplitude * abs(scale),
            math.atan2(cosine * scale, sine * scale) % math.tau,
            math.hypot(sine * cosine_err, cosine * sine_err) / amplitude**2,
            amplitude / math.sqrt(noise * math.pi / 4), names[rank],
            bool(close_count > 1),
            prewhitener.find_likely_alias(extraction, order[rank]),
        )  # fmt: skip


@coerce_arguments
def frequencies(
    curve: LightCurve,
    *,
    modes: int = 100,
    min_period: float | None = None,
    max_period: float | None = None,
    band: str | None = None,
) -> Frequencies:
    """Return every sinusoid that is significant against the local noise.

    They are found by prewhitening and fitted together.
    Noise of any colour gives a star a false mode about 1% of the time. Errors are scaled to the noise near
    each frequency, so they allow for correlated noise.

    Parameters
    ----------
    modes : int
        The largest number to extract, up to 1000.
    min_period, max_period : float, optional
        In days. By default from 0.04 d, or from the Nyquist limit of a regular cadence, to the span.
    band : str, optional
        Use this band alone. By default all are used, each scaled to its own scatter.
    """
    if not 1 <= modes <= MAX_MODES:
        raise InputError(f"modes must be from 1 to {MAX_MODES}; got {modes}")
    curve = curve if band is None else curve.select_band(band)
    require_measurable(curve, fitted=max(len(curve.band_names), curve.n_segments))
    grid = build_frequency_grid(curve, min_period or get_rounding_limit(curve), max_period, 4)
    signal = preprocess_signal(curve)
    prewhitener = Prewhitener(
        signal, grid, 1 / (signal.variance + 0.25 * compute_median(signal.variance) + 1e-9)
    )
    extraction = prewhitener.extract(signal.winsorized, modes)
    model = sum_waves(extraction.fit.waves[extraction.is_mode], signal.time) * signal.scale[curve.band]
    residual = curve.with_values(value=curve.value - model)
    return Frequencies(
        tuple(_tabulate_modes(prewhitener, extraction)), signal.middle, curve, residual, prewhitener
    )
