"""Descriptors that compute a result of an `Analysis` on first use, and cache its value or its failure."""

from collections.abc import Callable, Sequence
from typing import Any

from starbeat.errors import UnusableCurve, is_machine_fault


class cached_result[Value]:
    """A property that is computed once. An `UnusableCurve` is cached too, and raised on each use."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, star: Any, owner: object = None) -> Value:
        if star is None:
            return self  # type: ignore[return-value]
        if self.name not in star.failures:
            try:
                self.store(star, self.compute(star))
            except UnusableCurve as error:
                self.store(star, error)
        if self.name in star.failures:
            raise star.failures[self.name].copy()
        return star.__dict__[self.name]

    def store(self, star: Any, result: Value | UnusableCurve) -> None:
        if isinstance(result, UnusableCurve):
            star.failures[self.name] = result.copy()
        else:
            star.__dict__[self.name] = result


class batched_result[Value](cached_result[Value]):
    """A `cached_result` whose function takes many objects and returns a value or a failure for each.

    Reading it from one object computes a batch of one; `fill` computes it for many objects in one call.
    """

    def __init__(self, compute_batch: Callable[[Sequence[Any]], Sequence[Value | UnusableCurve]]) -> None:
        self.compute_batch, self.__doc__ = compute_batch, compute_batch.__doc__
        self.compute = lambda star: compute_batch([star])[0]  # type: ignore[assignment,return-value]

    def fill(self, stars: Sequence[Any]) -> None:
        """Cache the result of each of ``stars`` that lacks it.

        If the call raises, nothing is cached, and each object is computed alone when its result is read.
        The exception then reaches only the object that causes it.
        """
        pending = [star for star in stars if self.name not in vars(star) and self.name not in star.failures]
        try:
            results = self.compute_batch(pending) if pending else []
        except Exception as error:
            if is_machine_fault(error):
                raise
            return
        for star, result in zip(pending, results, strict=True):
            self.store(star, result)
