"""Times of maximum or minimum, and the ephemerides fitted to them."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from starbeat.errors import InputError, UnusableCurve
from starbeat.flags import format_warnings
from starbeat.lightcurve import LightCurve
from starbeat.lightcurve.arguments import coerce_arguments
from starbeat.numerics.jit import Floats, Ints
from starbeat.periods.result import PeriodResult
from starbeat.periods.search import find_period
from starbeat.periods.timings.eclipse_tracking import EclipseTracker
from starbeat.periods.timings.ephemeris import Ephemeris, OMinusCModel
from starbeat.periods.timings.modulation import Modulation, find_modulation
from starbeat.periods.timings.tracking import PhaseTracker
from starbeat.plotting.figures import format_title
from starbeat.plotting.spectra import plot_timing_residuals

Extremum = Literal["maximum", "minimum"]
Interval = Literal["cycle", "season"]
_CHANGE_FALSE_ALARM = 0.01
_MIN_TIMINGS_FOR_CHANGE = 4
_MAX_ECLIPSE_DURATION, _MAX_TRANSIT_DURATION = 0.12, 0.3
"""In periods, with and without a secondary eclipse. A Fourier series describes longer ones."""


@dataclass(frozen=True, eq=False, repr=False)
class Timings:
    """A star's times of maximum or minimum light, in days.

    Attributes
    ----------
    cycle, time, time_err : ndarray
        Cycles count from the middle of the data.
    linear, quadratic : Ephemeris
        ``quadratic`` is None with fewer than four timings.
    p_value : float
        The probability of so significant a change of period, if the phase only wanders at random.
    modulation : Modulation or None
        A periodic change of amplitude or phase.
    flags : tuple of str
        ``cycle_count_uncertain`` and ``phase_wanders``.
    """

    curve: LightCurve
    extremum: Extremum
    by: Interval
    cycle: Ints
    time: Floats
    time_err: Floats
    linear: Ephemeris
    quadratic: Ephemeris | None
    p_value: float
    modulation: Modulation | None
    flags: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.time)

    @property
    def o_minus_c(self) -> Floats:
        """Observed minus calculated from ``linear``, in days."""
        return self.time - self.linear(self.cycle.astype(float))

    @property
    def period(self) -> float:
        return self.linear.period

    @property
    def period_change(self) -> float:
        """In days a day."""
        return self.quadratic.period_change if self.quadratic else math.nan

    @property
    def period_change_err(self) -> float:
        return self.quadratic.period_change_err if self.quadratic else math.nan

    @property
    def is_changing(self) -> bool:
        """Whether the period changes by more than a wandering phase would mimic 1% of the time."""
        return self.p_value < _CHANGE_FALSE_ALARM

    def plot(self) -> Any:
        """Draw the O-C diagram, and return the Matplotlib axes."""
        cycle = np.linspace(self.cycle[0], self.cycle[-1], 200)
        fitted = (self.quadratic or self.linear)(cycle)
        title = format_title(self.curve, repr(self).splitlines()[0].strip("<>"))
        return plot_timing_residuals(
            self.time, self.o_minus_c, self.time_err, (fitted, fitted - self.linear(cycle)), title
        )

    def __repr__(self) -> str:
        parts = [f"{len(self)} of {self.extremum} light", f"period = {self.period:.9g} d"]
        if self.quadratic:
            conclusion = "changing" if self.is_changing else "no clear change"
            parts.append(f"dP/dt = {self.period_change:.2e} +- {self.period_change_err:.1e} ({conclusion})")
        parts += [f"modulated over {self.modulation.period:.4g} d"] if self.modulation else []
        return f"<Timings: {', '.join(parts)}>" + format_warnings("timings", self.flags)


def _create_tracker(period: PeriodResult, extremum: Extremum) -> PhaseTracker | EclipseTracker:
    eclipses = period.eclipses
    if eclipses and extremum == "minimum":
        max_duration = (
            _MAX_TRANSIT_DURATION if math.isnan(eclipses.secondary_phase) else _MAX_ECLIPSE_DURATION
        )
        if eclipses.duration < max_duration * period.period and eclipses.depth > 0:
            return EclipseTracker(period.spectrum.signal, eclipses, period.period)
    return PhaseTracker(period, 1 if extremum == "minimum" else -1)


def measure_timings(
    period: PeriodResult, extremum: Extremum | None = None, by: Interval | None = None
) -> Timings:
    """Return the timings of the curve that ``period`` was measured on. The options are those of `timings`."""
    if not (period.significant or period.is_given):
        raise UnusableCurve("no_period", "there is no significant period to time; give one if it is known")
    signal, frequency = period.spectrum.signal, 1 / period.period
    extremum = extremum or ("minimum" if period.eclipses else "maximum")
    tracker = _create_tracker(period, extremum)
    by = by or ("cycle" if tracker.can_time_cycles() else "season")
    track = tracker.measure_track(by == "cycle")
    if len(track.time) < 2:
        message = f"{len(track.time)} {by}s have enough points and signal for a timing; 2 are needed"
        raise UnusableCurve("too_few_points", message)
    phase = track.time * frequency + track.phase_offset - tracker.extremum_phase
    cycle, indices = np.unique(np.rint(phase), return_index=True)
    if by == "cycle":
        # The rest of a cycle may give its phase, but an extremum in a gap was not observed.
        predicted = track.time[indices] + (cycle - phase[indices]) * period.period
        first, end = (signal.time.searchsorted(predicted + side * period.period) for side in (-0.1, 0.1))
        cycle, indices = cycle[end > first], indices[end > first]
    if len(cycle) < 2:
        raise UnusableCurve("too_few_points", f"the timings cover {len(cycle)} cycles; 2 are needed")
    phase_rate = (frequency + np.gradient(track.phase_offset, track.time)).clip(frequency / 2)[indices]
    time = track.time[indices] + (cycle - phase[indices]) / phase_rate
    error = track.error[indices] / phase_rate
    cycle -= round(float(np.interp(0, time, cycle)))

    model, has_parabola = OMinusCModel(cycle, time, error), len(cycle) >= _MIN_TIMINGS_FOR_CHANGE
    p_value = model.compute_p_value() if has_parabola else math.nan
    degree = 2 if p_value < _CHANGE_FALSE_ALARM else 1
    drift = np.polyfit(track.time, track.phase_offset, degree, w=1 / track.error)
    flags = {
        "cycle_count_uncertain": track.has_uncertain_cycle_count(),
        "phase_wanders": has_parabola and model.has_random_walk(),
    }
    return Timings(
        curve=signal.curve,
        extremum=extremum,
        by=by,
        cycle=cycle.astype(np.int64),
        time=time + signal.middle,
        time_err=error,
        linear=model.fit_ephemeris(2, signal.middle),
        quadratic=model.fit_ephemeris(3, signal.middle) if has_parabola else None,
        p_value=p_value,
        modulation=find_modulation(tracker.linearize(drift), period.period, signal.curve.span),
        flags=tuple(name for name, applies in flags.items() if applies),
    )


@coerce_arguments
def timings(
    curve: LightCurve,
    *,
    period: float | None = None,
    extremum: Extremum | None = None,
    by: Interval | None = None,
    min_period: float | None = None,
    max_period: float | None = None,
    band: str | None = None,
) -> Timings:
    """Times of maximum or minimum light, the ephemerides, the rate of period change, and any modulation.

    Each time comes from fitting the star's own mean shape to one cycle or one season of data. A narrow
    eclipse or a transit is timed only where it is detected, at a signal-to-noise ratio of 3 or more.

    Parameters
    ----------
    period : float, optional
        In days. By default it is searched for, between ``min_period`` and ``max_period``.
    extremum : "maximum" or "minimum", optional
        Of the light. By default minimum for a binary or a planet, and otherwise maximum.
    by : "cycle" or "season", optional
        By default each cycle is timed if it has enough points and signal.
    """
    if extremum not in (None, "maximum", "minimum"):
        raise InputError(f"extremum must be 'maximum' or 'minimum'; got {extremum!r}")
    if by not in (None, "cycle", "season"):
        raise InputError(f"by must be 'cycle' or 'season'; got {by!r}")
    result = find_period(
        curve, known=period, min_period=min_period, max_period=max_period, band=band, modes=1
    )
    return measure_timings(result, extremum, by)
