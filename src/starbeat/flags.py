"""Every flag, with the sentence that the printed results, the report and the manual show for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Flag:
    """A remark on a result.

    Attributes
    ----------
    name
        As in a catalogue's ``flags``. A ``*`` stands for the name of a model, a parameter or a stage.
    sentence
        What it means, and what to do about it.
    is_warning
        Whether it means that the row's period or class may be wrong, and so goes in ``warnings`` too.
    """

    name: str
    sentence: str
    is_warning: bool = False


def _warning(name: str, sentence: str) -> Flag:
    return Flag(name, sentence, is_warning=True)


# fmt: off
GROUPS: dict[str, tuple[Flag, ...]] = {
    "The light curve": (
        Flag("no_errors", "The input gives no errors, so the noise was fitted; give them if you can."),
        Flag("estimated_errors", "Some of the input has no errors, so theirs come from the scatter."),
        Flag("counting_errors", "These are few counts a bin, so errors come from the expected count."),
        Flag("difference_flux",
             "The fluxes are differences, so amplitudes are in flux and a class less sure."),
        Flag("amplitude_lower_limit",
             "The faintest epochs are upper limits, which are not fitted, so `amplitude` is a lower limit."),
        Flag("uncorrected_times",
             "The times are not barycentric, which blurs so short a period; give the position to mend it."),
        _warning("assumed_time_origin",
                 "Some times had no stated origin and were matched to the rest; check the light curve."),
        _warning("unreadable_file",
                 "One of this object's files could not be read, so points are missing; download it again."),
        Flag("screened", "The first pass of --variables-only found no variability, so nothing was fitted."),
        Flag("band_too_sparse",
             "The best band has too few points for the fits that take one band, so their columns are null."),
    ),
    "The period": (
        _warning("period_no_signal", "Nothing periodic stands out from the noise; do not use the period."),
        _warning("period_red_noise",
                 "Slow irregular changes explain the data as well; test it with `starbeat periodicity`."),
        _warning("period_ambiguous", "Another period fits nearly as well; fold at `runner_up_1` too."),
        _warning("period_aliased",
                 "The period may come from the spacing of the observations; fold at the runners-up too."),
        _warning("period_edge",
                 "The period is at a limit of the search; widen it with --min-period or --max-period."),
        Flag("period_doubled", "The cycle has two minima, as an orbit does; half of it stands out more."),
        _warning("period_maybe_half",
                 "A binary with equal eclipses would look like this at twice the period; fold at both."),
    ),
    "The class": (
        _warning("class_other_type", "It is more like a type outside the known classes; look at its plot."),
        _warning("class_unlike_training",
                 "It is unlike every star that the model learned from; look at its plot."),
        _warning("class_undecided", "No family of classes is clearly the likeliest; see the `p_` columns."),
        _warning("class_too_few_points", "There are too few points to give a class; add more data."),
        _warning("class_difference_flux",
                 "This model needs magnitudes; add the reference flux, or train it again."),
    ),
    "The coherence time": (
        Flag("coherence_no_signal", "Nothing oscillates, so there is no coherence time."),
        Flag("coherence_lower_limit", "A strict period fits as well, so the coherence is a lower limit."),
    ),
    "A stochastic model": (
        Flag("quasar_span_too_short", "The span is under ten times tau; quote its interval, or a limit."),
        Flag("*_at_bound", "The best value is at a bound of the fit; read it as a limit, or widen --bounds."),
        Flag("*_unconstrained", "The value is uncertain by more than a factor of e; see --posterior."),
        Flag("*_incoherent", "The oscillation dies within one cycle, so its period means little."),
        Flag("*_below_cadence", "The oscillation dies between observations, so its period means little."),
        Flag("*_white_noise", "The model does no better than white noise, so its parameters mean little."),
        Flag("*_poor_fit", "The errors cannot explain what the model leaves; try --jitter."),
        Flag("*_too_few_effective_samples", "The sampler did not converge, so the intervals are rough."),
    ),
    "The test of periodicity": (
        Flag("p_value_upper_limit",
             "No simulation was as convincing, so the p-value is an upper limit; raise --simulations."),
    ),
    "Frequencies, timings and lags": (
        Flag("frequencies_at_limit", "As many were found as were allowed; raise --modes for more."),
        _warning("timings_cycle_count_uncertain",
                 "A cycle may be miscounted across a gap, which would bend the O-C diagram; look at it."),
        Flag("timings_phase_wanders", "The timings stray from any parabola; the errors allow for that."),
        Flag("lags_ambiguous", "A band has a rival lag; see `rival_lag`, or narrow --max-lag."),
        Flag("lags_in_a_gap", "A lag puts a band in the reference's gaps, where any curve fits; doubt it."),
    ),
    "The Cepheid search": (
        _warning("type2_unvalidated",
                 "The model's type II class has not been tested on real stars in this band; check by eye."),
        _warning("maybe_overtone",
                 "It may be a first overtone (see `p_overtone`), and so 25% farther than `distance`."),
        _warning("luminosity_mismatch",
                 "Its reddening or parallax fits no Galactic Cepheid of its brightness; it may not be one."),
        _warning("marginal_period", "Noise sometimes gives a period as strong as this; look at the fold."),
        _warning("period_outside_training",
                 "The model never saw a star with such a period, so check the class by eye."),
    ),
    "Any stage": (
        Flag("*_failed", "This stage failed on the object and its columns are null; `message` says why."),
    ),
}
# fmt: on
FLAGS = tuple(flag for group in GROUPS.values() for flag in group)


def lookup(name: str, declared: Iterable[Flag] = FLAGS) -> Flag:
    """The first of ``declared`` that stands for this name. One that nobody declared has no sentence."""
    return next((flag for flag in declared if fnmatchcase(name, flag.name)), Flag(name, ""))


def format_warnings(prefix: str, names: Iterable[str]) -> str:
    """A line for each warning among a result's flags, which a catalogue would write after ``prefix``."""
    flags = {name: lookup(f"{prefix}_{name}") for name in names}
    return "".join(f"\n  {name}: {flag.sentence}" for name, flag in flags.items() if flag.is_warning)
