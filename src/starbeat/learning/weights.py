"""A trained model, and its file: plain arrays in an ``.npz``, with JSON metadata and no pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from starbeat.disk import cache_file_contents, require_known_version, write_atomically
from starbeat.errors import InputError
from starbeat.learning.network import Architecture, Array, Weights, compute_logits, softmax

FORMAT_VERSION = 2
"""Since version 2, a classifier is a head on a copy of the network; see `starbeat.learning.head`."""
SHIPPED = Path(__file__).parent / "models"


def select_arrays(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, NDArray[Any]]:
    """Return the arrays whose names start with ``prefix``, without that prefix."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An ensemble of networks of one architecture.

    Attributes
    ----------
    task
        The stage that it is for: ``cepheids`` or ``classify``.
    arrays, metadata
        Whatever else the task needs, such as the inputs' means and scales. ``metadata`` must suit JSON.
    """

    task: str
    classes: tuple[str, ...]
    architecture: Architecture
    members: tuple[Weights, ...]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def logits(self, sequence: Array | None = None, features: Array | None = None) -> NDArray[np.float64]:
        """Return the logits, indexed by member, row and class."""
        return np.stack(
            [compute_logits(self.architecture, member, sequence, features) for member in self.members]
        )

    def probabilities(
        self, sequence: Array | None = None, features: Array | None = None
    ) -> NDArray[np.float64]:
        """Return the members' mean probabilities, indexed by row and class."""
        return softmax(self.logits(sequence, features)).mean(axis=0)

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "classes": self.classes,
            "architecture": asdict(self.architecture),
            "metadata": self.metadata,
        }
        contents: dict[str, Any] = {"starbeat": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        for name in self.architecture.shapes:
            contents[f"weights.{name}"] = np.array([member[name] for member in self.members], np.float32)
        contents |= {f"arrays.{name}": array for name, array in self.arrays.items()}
        with write_atomically(Path(path)) as temporary, temporary.open("wb") as stream:
            np.savez_compressed(stream, allow_pickle=False, **contents)

    def __repr__(self) -> str:
        size = f"{len(self.members)} x {self.architecture.n_parameters:,} parameters"
        return f"<Model for {self.task}: {size}; classes {', '.join(self.classes)}>"


def load_model(path: str | os.PathLike[str], task: str | None = None) -> Model:
    """Return the model in ``path``, cached until the file changes. It must be for ``task``, if given."""
    try:
        model = _read_model(path)
    except InputError:
        raise
    except OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error:
        raise InputError(
            f"{path} is not a model, or is damaged; give the .npz that `starbeat train` wrote"
        ) from None
    if task not in (None, model.task):
        raise InputError(f"{path} was trained with --task {model.task}; this needs one with --task {task}")
    return model


@cache_file_contents
def _read_model(path: Path) -> Model:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
        header = json.loads(file["starbeat"].tobytes())
        require_known_version(path, header["format_version"], FORMAT_VERSION)
        architecture = Architecture(**header["architecture"])
        stacks = {name: file[f"weights.{name}"].reshape(-1, *s) for name, s in architecture.shapes.items()}
        arrays = select_arrays(file, "arrays.")
    members = tuple(dict(zip(stacks, layers, strict=True)) for layers in zip(*stacks.values(), strict=True))
    return Model(header["task"], tuple(header["classes"]), architecture, members, arrays, header["metadata"])
