"""The file or table that rows come from."""

from typing import NamedTuple


class Origin(NamedTuple):
    path: str
    name: str  # The object's id if the table has none.
    band: str | None = None  # The band that the directory or the extension names.
    directory: str = ""  # The file's directory, or its parent if the directory names a band.
    is_discovered: bool = False  # Found by searching a directory, not named by the user.
    is_hats_partition: bool = False


def escape_surrogates(text: str) -> str:
    """Return `text` as valid Unicode, which a catalogue needs and a file name need not be."""
    return text.encode(errors="backslashreplace").decode()
