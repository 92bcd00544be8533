"""What a term is, and how terms add up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from starbeat.numerics import statespace as ss
from starbeat.numerics.jit import inlined


@dataclass(frozen=True)
class Term:
    """One independent process. Add terms with ``+``, and give the sum to `fit`.

    A new term names its ``parameters`` and gives `make_pairs`. A name ending in ``sigma`` is in the curve's
    unit, one ending in ``tau`` or ``period`` is in days, and any other is a ratio.
    """

    name: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]]
    pairs: ClassVar[int] = 1

    @staticmethod
    def make_pairs(values: Any, pairs: Any) -> None:
        """Given the parameters' values in order, fill the `statespace` pairs. Numba compiles it."""

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self,)

    @property
    def label(self) -> str:
        return self.name

    @property
    def pair_maker(self) -> Callable[[Any, Any], None]:
        return type(self).make_pairs

    def __add__(self, other: Term) -> Term:
        return Sum((*self.terms, *other.terms)) if isinstance(other, Term) else NotImplemented


@dataclass(frozen=True)
class Sum(Term):
    parts: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.parts

    @property
    def label(self) -> str:
        return "+".join(term.label for term in self.parts)


@inlined
def set_oscillator(pairs: Any, index: int, sigma: float, period: float, tau: float) -> None:
    """Make one pair a harmonic oscillator that white noise drives."""
    first = index * ss.PAIR
    pairs[first + ss.A], pairs[first + ss.B] = sigma**2, sigma**2 / tau
    pairs[first + ss.DECAY], pairs[first + ss.DISCRIMINANT] = 1 / tau, (2 * math.pi / period) ** 2 - tau**-2
