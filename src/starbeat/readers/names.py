"""Conventional names of columns and bands, as keys (see `to_key`), and the parsing of column names."""

import re
from functools import lru_cache
from typing import NamedTuple


def split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


BANDS = frozenset(
    split_words("U B V R I J H K Ks Y Z Rc Ic u g r i z y G BP RP W1 W2 W3 W4 Hp Kp zg zr zi FUV NUV")
)
TIME_SCALES = "tdb|tcb|tt|tai|utc"
# In order of preference: corrected times, then uncorrected ones, then those that state no system.
_TIME_STEMS = split_words(
    "bjd tdb btjd bkjd bmjd mbjd hjd hmjd mhjd mjd mjdobs obsmjd midpointmjdtai jd obsjd juliandate rjd "
    "time t times obstime timeobs days day datetime timestamp utc dateobs obsdate date epoch"
)
TIMES = tuple(
    stem + scale
    for stem in _TIME_STEMS
    for scale in ("", *(TIME_SCALES.split("|") if stem.endswith(("jd", "time")) else ()))
)
MAGNITUDES = split_words("mag magnitude mags magnitudes m")
FLUXES = split_words("flux fluxes counts rate")
ERRORS = split_words("err error errors errs e unc uncertainty sigma sig er d")
BAND_COLUMNS = split_words(
    "band filter passband bandpass filtername bandname filtercode photfilter filt flt filterid fid"
)
IDS = split_words(
    "objectid objid oid diaobjectid starid targetid id sourceid name objectname objname starname "
    "targetname sourcename object obj star target source designation identifier ticid tic kic kepid "
    "epic ogleid lcid snid"
)
SEGMENTS = split_words("segment sector quarter campaign camera field fieldid survey telescope instrument")
RIGHT_ASCENSIONS = split_words("ra radeg raj2000 raicrs objra raobj coordra meanra")
DECLINATIONS = split_words("dec decdeg dedeg dej2000 decj2000 deicrs objdec decobj coorddec meandec decl")
REDSHIFTS = split_words("redshift zspec specz")

_BRACKETED = re.compile(r"\s*[(\[]([^)\]]*)[)\]]\s*$")
_OFFSET = re.compile(rf"(?i)(?<=jd)(?:[ _]?(?:{TIME_SCALES}))?\s*(?:-|_|minus)\s*\d[\d.]*$")
_UNITS = r"d|days?|h|hrs?|hours?|mins?|minutes?|s|secs?|seconds?|ks|ksec|ms|msec|milliseconds?|yrs?|years?"
_TIME_WORDS = r"time|t|elapsed|epoch|date|obs|rel|relative|delta|decimal|dec|frac|fractional|julian|j|in|unix"
_UNIT_SUFFIX = re.compile(
    rf"(?:(?:{_TIME_WORDS}) )*(?:time|t|elapsed|epoch|date)(?: in| decimal)? ({_UNITS})"
)
_ONLY_UNIT = re.compile(rf"(?:(?:{_TIME_WORDS}) ?)*(hours?|minutes?|secs?|seconds?|yr|years?)(?: .*)?")
_SYSTEM_SUFFIX = re.compile(r"(?i)(?:time|t|obs|date)[ _]?([bhm]{1,2}jd|jd|b[tk]jd)$")


class ParsedName(NamedTuple):
    """``lc.Flux_Err (mJy)`` has the nest ``lc``, stem ``Flux_Err``, key ``fluxerr`` and unit ``mJy``."""

    nest: str
    stem: str
    key: str
    unit: str


@lru_cache(maxsize=4096)
def parse_name(name: str, is_nested: bool = False) -> ParsedName:
    """Split a column name into its parts. Fink's prefixes, as in ``i:jd``, are removed."""
    nest, _, stem = name.rpartition(".") if is_nested else ("", "", name)
    stem, unit = re.sub(r"^[dirv]:", "", stem.strip("# \t\xa0'\"")), ""
    if bracketed := _BRACKETED.search(stem):
        stem, unit = stem[: bracketed.start()], bracketed[1].strip()
    if suffix := _UNIT_SUFFIX.fullmatch(_to_words(stem)):
        stem, unit = "time", suffix[1]
    elif suffix := _SYSTEM_SUFFIX.match(stem):
        stem = suffix[1]
    return ParsedName(nest, stem, to_key(_OFFSET.sub("", stem)), unit)


def _to_words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def is_time_unit_name(name: str) -> bool:
    """Return whether `name` denotes times by their unit alone, as ``seconds`` and ``decimal_year`` do."""
    return bool(_ONLY_UNIT.fullmatch(_to_words(name)))


def find_time_unit(name: str) -> str:
    """Return the unit that a word in the column name `name` states, or an empty string."""
    words = _to_words(name)
    match = _ONLY_UNIT.fullmatch(words) or re.search(rf" ((?![dh]$)(?:{_UNITS}))$", words)
    return match[1] if match else ""


def to_key(name: str) -> str:
    """Return the lower-case letters and digits of `name`, so that ``MAG_ERR`` and ``magErr`` are equal."""
    return re.sub(r"[\W_]+", "", name.lower())
