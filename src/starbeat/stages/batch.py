"""The batch of objects that a stage measures."""

from collections.abc import Callable, Iterator, Sequence

from starbeat.analysis import Analysis
from starbeat.settings import Settings


class AnalysisBatch:
    """The analyses of several objects under the same ``settings``. Iteration yields each object's `Analysis`.

    ``check_cancelled`` is called before each object is yielded, and raises to stop a run.
    """

    def __init__(
        self,
        stars: Sequence[Analysis],
        settings: Settings,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        self.stars, self.settings, self._check_cancelled = stars, settings, check_cancelled

    def __len__(self) -> int:
        return len(self.stars)

    def __iter__(self) -> Iterator[Analysis]:
        for star in self.stars:
            self._check_cancelled()
            yield star

    def compute(self, name: str) -> None:
        """Compute the `batched_result` called ``name`` for every object, in one call."""
        getattr(Analysis, name).fill(self.stars)
