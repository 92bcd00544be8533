"""The class of any variable star or quasar, with a calibrated probability."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from starbeat.errors import InputError
from starbeat.flags import format_warnings
from starbeat.learning import features
from starbeat.learning.head import TASK, unpack_head
from starbeat.learning.inference import Network, Prediction, load_network
from starbeat.learning.labels import UNKNOWN, get_family
from starbeat.learning.migration import compute_migrated_outputs
from starbeat.learning.weights import Model, load_model
from starbeat.numerics.jit import Bools, Floats
from starbeat.readers.context import ContextTable, read_context

MIN_POINT_COUNT = 10
_MIN_SUBTYPE_PROBABILITY = 0.5
_MIN_FAMILY_PROBABILITY = 0.3

type Classifier = Model | Network


def get_output_classes(model: Classifier) -> list[str]:
    """Return the class that each of the model's outputs counts toward."""
    subtypes = model.metadata.get("subtypes", {})
    return [subtypes.get(name, name) for name in model.classes]


@dataclass(frozen=True, repr=False)
class Classification:
    """The likeliest family, and the likeliest class within it.

    Attributes
    ----------
    label : str
        The class; the catalogue's ``class`` column.
    probability, family_probability : float
        Of the best known class and its family, even where ``label`` is ``unknown``. NaN if not measured.
    probabilities : mapping
        One for each class, ``unknown`` among them; they sum to one.
    reason : str or None
        Why it is ``unknown``: ``other_type``, ``unlike_training``, ``undecided`` or ``too_few_points``.
    subtype : str or None
        A finer kind, where it is likelier than not.
    subtype_probability : float
        NaN if there is no subtype.
    """

    label: str
    probability: float = field(compare=False)
    family_probability: float = field(compare=False)
    probabilities: Mapping[str, float]
    reason: str | None
    subtype: str | None = None
    subtype_probability: float = field(default=np.nan, compare=False)

    @property
    def family(self) -> str:
        return get_family(self.label)

    def __repr__(self) -> str:
        if self.reason:
            return f"<Classification: {UNKNOWN} ({self.reason})>" + format_warnings("class", [self.reason])
        family = f"; {self.family} {self.family_probability:.3f}" * (self.family != self.label)
        subtype = f" ({self.subtype})" * bool(self.subtype)
        return f"<Classification: {self.label}{subtype}, probability {self.probability:.3f}{family}>"


def build_unclassified(reason: str) -> Classification:
    return Classification(UNKNOWN, np.nan, np.nan, {}, reason)


def load_classifier(model: Classifier | str | os.PathLike[str] | None) -> Classifier:
    """Return the model in the file ``model``, or the shipped network if ``model`` is None."""
    if model is None or isinstance(model, Network):
        return model or load_network()
    loaded = model if isinstance(model, Model) else load_model(model, TASK)
    if loaded.task != TASK:
        raise InputError(f"this model is for {loaded.task}, not for {TASK}")
    if (version := loaded.metadata["feature_version"]) > features.VERSION:
        raise InputError(
            f"this model takes features of version {version}, and the latest known is {features.VERSION}; "
            "upgrade starbeat"
        )
    return loaded


def _exceeds_class_distances(model: Model, inputs: Floats) -> Bools:
    """Models of feature versions 1 and 2 limit the Mahalanobis distance from the centre of each class."""
    offsets = (inputs - model.arrays["centres"]) @ model.arrays["whitening"]
    return np.linalg.norm(offsets, axis=1) > model.arrays["reach"]


def choose_class(model: Classifier, outputs: Floats, is_unlike_training: Bools | bool) -> Classification:
    """Return the likeliest family's likeliest class, given the probabilities ``outputs`` of ``model``.

    ``is_unlike_training`` is one value, or has one for each output.
    """
    owners = get_output_classes(model)
    by_class: dict[str, float] = defaultdict(float)
    by_family: dict[str, float] = defaultdict(float)
    for name, probability in zip(owners, outputs.tolist(), strict=True):
        by_class[name] += probability
        by_family[get_family(name)] += probability
    label = max(
        (name for name in by_class if name != UNKNOWN),
        key=lambda name: (by_family[get_family(name)], by_class[name]),
    )
    family_probability = by_family[get_family(label)]
    finest = max((index for index, name in enumerate(owners) if name == label), key=outputs.__getitem__)
    reasons = {
        "other_type": by_class.get(UNKNOWN, 0) > family_probability,
        "unlike_training": np.broadcast_to(is_unlike_training, len(outputs))[finest],
        "undecided": family_probability < _MIN_FAMILY_PROBABILITY,
    }
    reason = next((name for name, applies in reasons.items() if applies), None)
    has_subtype = not reason and model.classes[finest] != label and outputs[finest] > _MIN_SUBTYPE_PROBABILITY
    subtype = (model.classes[finest], float(outputs[finest])) if has_subtype else ()
    return Classification(
        UNKNOWN if reason else label, by_class[label], family_probability, dict(by_class), reason, *subtype
    )


def _get_context_columns(model: Classifier) -> list[str]:
    """Return the names of the ``--context`` columns that ``model`` was trained with."""
    return list(model.metadata.get("context_columns", ()))


def classify_prediction(
    model: Classifier, prediction: Prediction, context: Mapping[str, float] | None = None
) -> Classification:
    """Return the class that ``model`` gives to a curve, from the shipped network's prediction for it.

    ``context`` has the object's values of the columns that ``model`` was trained with; any may be missing.
    """
    if isinstance(model, Network):
        prediction = prediction.repeat_with(model)
        return choose_class(
            model, prediction.label_probabilities, model.is_unlike_training(prediction.isolation)
        )
    if "network" not in model.metadata:
        probabilities, inputs = compute_migrated_outputs(model, prediction.descriptor)
        return choose_class(model, probabilities, _exceeds_class_distances(model, inputs))
    head, columns = unpack_head(model), _get_context_columns(model)
    if columns and context is None:
        raise _build_missing_context_error(columns)
    prediction = prediction.repeat_with(head.network)
    values = np.array([[(context or {}).get(name, np.nan) for name in columns]])
    outputs = head.predict(prediction.label_probabilities[None], prediction.representation[None], values)
    is_unlike = head.is_unlike_training(prediction.representation[None], prediction.isolation)
    return choose_class(model, outputs[0], is_unlike)


def load_context(model: Classifier, path: Path | None) -> ContextTable | None:
    """Return the table of ``--context``, after checking that it has the columns that ``model`` needs."""
    columns = _get_context_columns(model)
    if path is None:
        if columns:
            raise _build_missing_context_error(columns)
        return None
    if not columns:
        raise InputError(f"--context {path} is valid only with a --model that was trained with --context")
    table = read_context(path)
    if missing := [name for name in columns if name not in table.names]:
        raise InputError(
            f"{path} lacks the numeric columns {', '.join(missing)}, which the model was trained with; "
            f"it has {', '.join(table.names)}. A column may be empty"
        )
    return table


def _build_missing_context_error(columns: Sequence[str]) -> InputError:
    return InputError(
        f"this model was trained with the context columns {', '.join(columns)}; give --context FILE "
        "(context= in Python), a table with id and those columns, in which values may be missing"
    )
