"""Everything that decides a catalogue's values, so that results of different runs are never mixed."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import starbeat

_PER_OBJECT_SETTINGS = ("periods", "fix", "context")


@cache
def compute_code_digest() -> str:
    """Return a digest of the installed package: its code and its trained weights."""
    root = Path(starbeat.__file__).parent
    digest = hashlib.blake2b(digest_size=8)
    for directory, subdirectories, names in root.walk():
        subdirectories[:] = sorted(
            name for name in subdirectories if not name.startswith((".", "__pycache__"))
        )
        for name in sorted(name for name in names if not name.startswith(".")):
            digest.update((directory / name).read_bytes())
    return digest.hexdigest()


def serialize_options(options: Any) -> dict[str, Any]:
    """Convert a dataclass of options to JSON values. A path becomes its name and its contents' digest."""
    values = {field.name: getattr(options, field.name) for field in fields(options)}
    return {
        name: _describe_file(value) if isinstance(value, Path) else _to_json_value(value)
        for name, value in values.items()
    }


def _to_json_value(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, tuple) else value


def _describe_file(path: Path) -> str:
    digest = hashlib.blake2b(digest_size=8)
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "blake2b").digest())
    return f"{path.name} ({digest.hexdigest()})"


def list_differences(old: Mapping[str, Any], new: Mapping[str, Any], *, is_update: bool = False) -> list[str]:
    """Describe how two runs' identities differ. An update ignores what each object's hash covers."""
    phrases = {"code": "starbeat's code or model", "stages": "the stages", "command": "the command"}
    phrases = phrases if is_update else {"input": "the input"} | phrases
    differences = [phrase for key, phrase in phrases.items() if old.get(key) != new[key]]
    # A stage may change its own state, such as a cache, so its digest after the run identifies it too.
    old_digests = [old.get(key, {}) for key in ("stage_digests", "final_stage_digests")]
    differences += [
        f"the code or values of the stage {name!r}"
        for name, digest in new["stage_digests"].items()
        if name in old.get("stages", ()) and all(digests.get(name) != digest for digests in old_digests)
    ]
    for group in ("settings", "reading"):
        differences += [
            f"--{name.replace('_', '-')}"
            for name, value in new[group].items()
            if old.get(group, {}).get(name) != value and not (is_update and name in _PER_OBJECT_SETTINGS)
        ]
    return differences
