"""The options of ``starbeat train``. Quick to import, since ``--help`` reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from starbeat.options import coerce_options, require_at_least, require_supported


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Each field is also a command-line option."""

    task: Annotated[
        Literal["classify", "cepheids"], "The model to train: that of `run`, or that of `cepheids`."
    ] = "classify"
    band: Annotated[str | None, "The band to use. Default for cepheids: the one with most points."] = None
    periods: Annotated[
        Path | None, "For cepheids: known periods in days, as id and period.", {"cepheids"}
    ] = None
    min_period: Annotated[
        float | None, "For cepheids: the shortest period. Default: 3.8 d.", {"cepheids"}
    ] = None
    max_period: Annotated[float | None, "For cepheids: the longest period. Default: 40 d.", {"cepheids"}] = (
        None
    )
    replace_classes: Annotated[
        bool, "For classify: a model of your classes alone, without the shipped ones.", {"classify"}
    ] = False
    context: Annotated[
        Path | None, "For classify: a table of id and numeric columns, such as a colour.", {"classify"}
    ] = None
    folds: Annotated[int, "Folds of the cross-validation."] = 5
    epochs: Annotated[int | None, "Passes through the examples."] = None
    examples: Annotated[int | None, "Augmented examples to make. Default: to suit the number of stars."] = (
        None
    )
    members: Annotated[int, "Members of the final ensemble."] = 3
    architectures: Annotated[str, "For cepheids: the networks to choose among, or 'all'.", {"cepheids"}] = (
        "paper,quality"
    )
    noise: Annotated[
        Path | None,
        "For cepheids: curves of non-variable stars, for training and the data-mismatch test.",
        {"cepheids"},
    ] = None
    seed: Annotated[int, "Seed of every random number."] = 0
    workers: Annotated[int | None, "For classify: threads. Default: one a core.", {"classify"}] = None
    overwrite: Annotated[bool, "Replace MODEL and its figures."] = False

    def __post_init__(self) -> None:
        coerce_options(self)
        require_supported(self, self.task)
        require_at_least(self, folds=2, epochs=1, examples=100, members=1, seed=0, workers=1)
