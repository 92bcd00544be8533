"""The models, their parameters, and where each sits among the kernel's coordinates."""

import itertools
import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from starbeat.errors import InputError
from starbeat.lightcurve import LightCurve
from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import Floats
from starbeat.numerics.kalman import System, compile_term
from starbeat.stochastic import terms
from starbeat.stochastic.terms import Term

NOISE_SLOTS = {"jitter": ss.JITTER, "error_scale": ss.ERROR_SCALE}
MAX_HARMONICS = 32
MAX_TERMS = 8
_TERMS = {term.name: term for term in (getattr(terms, name) for name in terms.__all__) if term is not Term}
_OSCILLATOR = {"sigma": ss.SIGMA, "tau": ss.TAU, "period": ss.FREQUENCY}


def is_time(name: str) -> bool:
    return name.endswith(("tau", "period"))


class Covariance:
    """A sum of terms, laid out in the kernels' coordinates. With several ``bands``, each has an amplitude."""

    def __init__(self, total: Term, bands: tuple[str, ...] = ()) -> None:
        self.total, self.bands, self.name = total, bands, total.label
        parts, kinds = total.terms, [type(term) for term in total.terms]
        if len(parts) > MAX_TERMS or kinds.count(terms.White) > 1 or kinds.count(terms.Harmonic) > 1:
            raise InputError(
                f"model may have up to {MAX_TERMS} terms, with at most one white and one harmonic; "
                f"got {self.name!r}"
            )

        def find_first(*classes: type) -> int:
            return next((kinds.index(kind) for kind in classes if kind in kinds), -1)

        oscillator_index, walk_index = (
            find_first(terms.Harmonic, terms.QPO, terms.Periodic),
            find_first(terms.DRW),
        )
        harmonic = (
            parts[oscillator_index]
            if isinstance(parts[oscillator_index], terms.Harmonic)
            else terms.Harmonic(int(oscillator_index >= 0))
        )
        assert isinstance(harmonic, terms.Harmonic)
        if harmonic.decay not in ("shared", "wandering"):
            raise InputError(f"decay must be 'shared' or 'wandering', not {harmonic.decay!r}")
        if oscillator_index >= 0 and not 1 <= harmonic.harmonics <= MAX_HARMONICS:
            raise InputError(f"harmonics must be from 1 to {MAX_HARMONICS}; got {harmonic.harmonics}")
        self.oscillators, self.walks, self.wandering = (
            harmonic.harmonics,
            int(walk_index >= 0),
            harmonic.decay == "wandering",
        )
        self.term_slots: list[dict[str, int]] = []
        self.paired: list[tuple[Term, list[int]]] = []
        free_slots = itertools.count(ss.SIGMA + max(self.oscillators, 1))
        for index, term in enumerate(parts):
            if index == oscillator_index or (oscillator_index < 0 and "period" in term.parameters):
                # The first term that oscillates has the coordinates that the period search works on.
                term_slots = {name: _OSCILLATOR.get(name) or next(free_slots) for name in term.parameters}
                term_slots |= {f"ratio_{k + 1}": ss.SIGMA + k for k in range(1, self.oscillators)}
                is_native, oscillator_index = index == oscillator_index, max(oscillator_index, index)
            elif is_native := index == walk_index or not term.pairs:
                term_slots = {"sigma": ss.DRW_SIGMA, "tau": ss.DRW_TAU} if term.pairs else {"sigma": ss.WHITE}
            else:
                term_slots = {name: next(free_slots) for name in term.parameters}
            self.term_slots.append(term_slots)
            self.paired += [] if is_native else [(term, list(term_slots.values()))]
        prefixes = [
            term.name + (str(n) if (n := kinds[: k + 1].count(kinds[k])) > 1 else "") + "_"
            for k, term in enumerate(parts)
        ]
        if len(parts) == 1:
            prefixes = [""]
        elif kinds == [terms.Periodic, terms.DRW]:
            self.name, prefixes = "periodic_drw", ["", "drw_"]
        self.slots = {
            prefix + name: slot
            for prefix, term_slots in zip(prefixes, self.term_slots, strict=True)
            for name, slot in term_slots.items()
        }
        """Every parameter's coordinate, the optional noise terms last."""
        self.slots |= {f"amplitude_{band}": next(free_slots) for band in bands[1:]} | NOISE_SLOTS
        self.blank = ss.build_blank_point(
            self.oscillators, next(free_slots) - ss.SIGMA - max(self.oscillators, 1)
        )
        self.names = {slot: name for name, slot in self.slots.items()}

    @property
    def is_simple(self) -> bool:
        """Whether it is one of the paper's kinds, each of which has a search of its own."""
        is_mixed = ss.WHITE in self.names and len(self.term_slots) > 1
        return not (self.paired or self.bands or is_mixed or (self.walks and ss.TAU in self.names))

    def build_layout(self, table: Floats) -> System:
        """Return the system of this model and ``table``, without a compiled pass."""
        system = System(
            table, self.oscillators, self.walks, int(self.wandering), 0, bands=max(len(self.bands), 1)
        )
        if self.paired:
            rows = np.zeros((len(self.paired), 3 + max(len(slots) for _, slots in self.paired)), np.int64)
            for row, (term, slots) in zip(rows, self.paired, strict=True):
                row[: 3 + len(slots)] = compile_term(term.pair_maker).address, term.pairs, len(slots), *slots
            periods = [
                (slot, term_slots.get(name.removesuffix("period") + "tau", ss.TAU))
                for term_slots in self.term_slots
                for name, slot in term_slots.items()
                if name.endswith("period") and slot != ss.FREQUENCY
            ]
            system = system._replace(
                terms=rows, periods=np.array(periods, np.int64).reshape(-1, 2), pairs=int(rows[:, 1].sum())
            )
        return system

    def get_slot(self, name: str) -> int:
        if name not in self.slots:
            raise InputError(
                f"the {self.name} model has no {name!r}; its parameters are {', '.join(self.slots)}"
            )
        return self.slots[name]

    def build_points(self, parameters: Mapping[str, Any]) -> tuple[Floats, tuple[int, ...]]:
        """Return a row of coordinates for each parameter set, and the sets' broadcast shape."""
        missing = [name for name in self.slots if name not in parameters and name not in NOISE_SLOTS]
        if missing:
            raise InputError(f"the {self.name} model also needs {', '.join(missing)}; give a value for each")
        shape = np.broadcast(*parameters.values()).shape
        points = np.empty((*shape, len(self.blank)))
        points[...] = self.blank
        for name, value in parameters.items():
            slot = self.get_slot(name)
            points[..., slot] = to_coordinate(slot, value)
        return points.reshape(-1, len(self.blank)), shape


def to_coordinate(slot: int, value: Any) -> Any:
    """Return the coordinate of ``value`` in ``slot``; NaN where it is invalid."""
    if isinstance(value, float | int):
        if slot == ss.FREQUENCY:
            return 1 / value if value > 0 else math.nan
        return math.log(value) if value > 0 else -math.inf if value == 0 else math.nan
    value = np.asarray(value, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(value > 0, 1 / value, np.nan) if slot == ss.FREQUENCY else np.log(value)


def from_coordinate(slot: int, coordinate: Any) -> Any:
    return 1 / coordinate if slot == ss.FREQUENCY else math.e**coordinate


def get_parameter_unit(name: str, curve: LightCurve) -> str:
    if is_time(name):
        return "d"
    return curve.unit_name if name.endswith(("sigma", "jitter")) else ""


def _parse_model(text: str) -> Term:
    parts = []
    for part in re.sub(r"\s", "", text.lower()).replace("periodic_drw", "periodic+drw").split("+"):
        match = re.fullmatch(r"(\w+)(?:\((\d(?:,\d)?|\d\d)?\))?", part)
        if not match or match[1] not in _TERMS or (match[2] and match[1] not in ("carma", "harmonic")):
            raise InputError(
                f"no model is called {text!r}; add up any of {', '.join(_TERMS)}, as in 'sho+drw'"
            )
        parts.append(_TERMS[match[1]](*map(int, match[2].split(",") if match[2] else ())))
    return sum(parts[1:], parts[0])


@cache
def get_model(
    model: str | Term, harmonics: int | None = None, decay: str = "shared", bands: tuple[str, ...] = ()
) -> Covariance:
    if not isinstance(model, str | Term):
        raise InputError(
            "model must be a name such as 'sho+drw', or a sum such as sb.terms.SHO() + sb.terms.DRW(); "
            f"got {model!r:.60}"
        )
    parts = (_parse_model(model) if isinstance(model, str) else model).terms
    if decay not in ("shared", "wandering"):
        raise InputError(f"decay must be 'shared' or 'wandering', not {decay!r}")
    if harmonics is not None and not any(isinstance(term, terms.Harmonic) for term in parts):
        raise InputError(f'harmonics={harmonics} is valid only with model="harmonic"; got model={model!r}')
    configured = [
        terms.Harmonic(
            term.harmonics if harmonics is None else harmonics, term.decay if decay == "shared" else decay
        )
        if isinstance(term, terms.Harmonic)
        else term
        for term in parts
    ]
    return Covariance(sum(configured[1:], configured[0]), bands if len(bands) > 1 else ())


def convert_amplitudes(amplitudes: Any) -> dict[str, float]:
    """Return the parameters ``sigma`` and ``ratio_k``, given each harmonic's sigma."""
    amplitudes = np.array(amplitudes, dtype=float, ndmin=1)
    if amplitudes.ndim != 1 or not (amplitudes.size and amplitudes[0] > 0 and (amplitudes >= 0).all()):
        raise InputError(f"amplitudes must list non-negative numbers, the first positive; got {amplitudes}")
    ratios = {f"ratio_{k}": float(a / amplitudes[0]) for k, a in enumerate(amplitudes[1:], start=2)}
    return {"sigma": math.hypot(*amplitudes)} | ratios
