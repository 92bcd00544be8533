"""The dialect of each survey. The first one that matches a table is used."""

from dataclasses import replace
from math import inf
from typing import Any

from starbeat.lightcurve.times import MJD_ORIGIN
from starbeat.readers.dialects.dialect import Channel, Cut, Dialect
from starbeat.readers.dialects.timesystems import TimeSystem
from starbeat.readers.names import split_words

TRUE_PATTERN = "true|t|1"
TIME_MAG_ERROR = (Channel("time", "mag", "magerr"),)
HJD_2450000 = TimeSystem(2450000.0, "sun")
MJD = TimeSystem(MJD_ORIGIN, "observer")
GAIA_TIME = TimeSystem(2455197.5, "barycentre", "TCB")
ZTF_BANDS = {"1": "g", "2": "r", "3": "i"}
QUALITY_MASKS = {
    "kepler": {"none": 0, "default": 1130799, "hard": 1664431, "hardest": -1},
    "tess": {"none": 0, "default": 16575, "hard": 24319, "hardest": -1},
    "qlp": {"none": 0, "default": 16575, "hard": 24319 | 2**30, "hardest": -1},
}
"""The quality bits that reject a cadence, as in Lightkurve 2.6.

TESS's default keeps impulsive outliers, as Lightkurve 2.4 did, since the peaks of flares are among them.
"""


_RUBIN_DIA = "DIA sources, as difference flux"
_RUBIN_PIXEL_FLAGS = ("bad", "saturatedcenter", "crcenter", "nodata")
_RUBIN_FLUX_FLAGS = {
    **{f"{flux}flag": flux for flux in ("psfflux", "psfdiffflux", "scienceflux", "apflux")},
    **{"forcedpsffluxflag": "scienceflux", "diffpixelflagsnodatacenter": "psfdiffflux"},
}
_RUBIN_FORCED_MARKERS = (
    "psfdiffflux|expmidptmjd|objectid|forcedsourceid|forcedsourceondiaobjectid|diaobjectforcedsource"
)
_ATLAS_GOOD_RANGES = {
    **{"dujy": (-inf, 10000), "x": (100, 10460), "y": (100, 10460), "maj": (1.6, 5), "min": (1.6, 5)},
    **{"apfit": (-1, -0.1), "mag5sig": (17, inf), "sky": (17, inf)},
}


def _make_flag_cuts(reason: str, *columns: str) -> tuple[Cut, ...]:
    return tuple(Cut(reason, column, "matches", TRUE_PATTERN) for column in columns)


def _make_gaia_channel(band: str, time: str, prefix: str) -> Channel:
    flags = [f"{stage}flag{band.lower()}reject" for stage in ("variability", "photometry")]
    # Tables with bands in columns have one more flag, for the G band alone.
    cuts = _make_flag_cuts("rejected", *flags, *["rejectedbyphotometry"] * (band == "G"))
    return Channel(time, f"{prefix}mag", f"{prefix}fluxerror", band, cuts, error_flux=f"{prefix}flux")


def _make_wise_channel(number: int) -> Channel:
    value, error = (keys.replace("#", str(number)) for keys in ("w#mproep|w#mpro|w#mag", _WISE_ERRORS))
    contamination = Cut("quality", "ccflags", "matches", rf"(?=.{{4}}$).{{{number - 1}}}[^0].*")
    return Channel("mjd", value, error, f"W{number}", (Cut("limit", error, "missing"), contamination))


def _make_mission_dialect(name: str, channel: Channel, *cuts: Cut, **fields: Any) -> Dialect:
    """Describe a product of Kepler, K2 or TESS, with the columns that Lightkurve reads from it."""
    return replace(_MISSION, name=name, channels=(channel,), cuts=cuts, **fields)


def _make_rubin_dialect(name: str, flux: str, difference_fluxes: str, *required: str) -> Dialect:
    channels = (Channel("midpointmjdtai|expmidptmjd", flux, f"{flux}err"),)
    fields: dict[str, Any] = {"required": required, "difference_fluxes": difference_fluxes}
    return replace(_RUBIN, name=f"Rubin ({name})", channels=channels, **fields)


_WISE_ERRORS = "w#sigmproep|w#sigmpro|w#magerror"
_MISSION = Dialect(
    "",
    (),
    kind="flux",
    id_keywords=("TIC TICID", "TIC TIC_ID", "OBJECT", "LABEL"),
    segment_keywords=("SECTOR", "QUARTER", "CAMPAIGN"),
    band_keywords=("MISSION", "TELESCOP"),
    band_names={"Kepler": "Kp", "K2": "Kp", "TESS": "TESS"},
)
_RUBIN = Dialect(
    "",
    (),
    kind="flux",
    unit="nJy",
    system=TimeSystem(MJD_ORIGIN, "observer", "TAI"),
    id="diaobjectid|objectid",
    null_id="0",
    cuts=(
        *_make_flag_cuts("quality", "invalidpsfflag", *(f"pixelflags{flag}" for flag in _RUBIN_PIXEL_FLAGS)),
        *(Cut("quality", flag, "matches", TRUE_PATTERN, flux) for flag, flux in _RUBIN_FLUX_FLAGS.items()),
        Cut("rejected", "timewithdrawnmjdtai", "!=", 0),
    ),
)
_KEPLER_BITS = Cut("quality", "sapquality|quality", "kepler")
_TESS_BITS = Cut("quality", "quality|tessflags", "tess")
_PDCSAP = Channel("time", "pdcsapflux", "pdcsapfluxerr")
_FINK_TAG = Cut("quality", "tag", "matches", "badquality")
MACHO = Dialect(
    "MACHO",
    (Channel("dateobs|mjd", "rmag", "rerr", "R"), Channel("dateobs|mjd", "bmag", "berr", "B")),
    required=("field", "tile", "seqn"),
    system=MJD,
    id="field+tile+seqn",
    segments=(),
)

DIALECTS = (
    Dialect(
        "OGLE",
        TIME_MAG_ERROR,
        columns=split_words("time mag magerr"),
        file_name_pattern=r"(?i)OGLE|(BLG|LMC|SMC|GD)\d+\.\d+",
        system=HJD_2450000,
    ),
    Dialect(
        "VVV",
        TIME_MAG_ERROR,
        columns=split_words("time mag magerr detector"),
        file_name_pattern=r".*\.k2$",
        system=TimeSystem(2400000.0),
    ),
    Dialect(
        "VVV (VISTA Science Archive)",
        (Channel("mjd|mjdobs", "apermag3", "apermag3err"),),
        band="filterid",
        band_names={"1": "Z", "2": "Y", "3": "J", "4": "H", "5": "Ks"},
        cuts=(Cut("quality", "pperrbits", ">=", 256),),
    ),
    Dialect(
        "ZTF (IRSA)",
        (Channel("hjd|mjd", "mag", "magerr"),),
        required=("catflags", "filtercode"),
        id="oid",
        splits_stars=True,
        band="filtercode",
        cuts=(Cut("quality", "catflags", "!=", 0),),
    ),
    Dialect(
        "ZTF (data release)",
        (Channel("hmjd", "mag", "magerr"),),
        required=("catflags",),
        id="objectid",
        splits_stars=True,
        band_names=ZTF_BANDS,
        cuts=(Cut("quality", "catflags", "!=", 0),),
    ),
    Dialect(
        "ZTF (alerts, corrected for the reference flux)",
        (Channel("mjd|jd", "magpsfcorr", "sigmapsfcorrext|sigmapsfcorr"),),
        id="oid|objectid",
        band="fid",
        band_names=ZTF_BANDS,
        segments=(),
        cuts=(
            Cut("uncorrected", "corrected", "matches", "false|f|0"),
            Cut("placeholder", "sigmapsfcorrext|sigmapsfcorr", ">=", 99),
        ),
    ),
    Dialect(
        "ZTF (alerts, as difference flux)",
        (Channel("mjd|jd", "magpsf", "sigmapsf"),),
        required=("fid", "isdiffpos"),
        id="oid|objectid",
        band="fid",
        band_names=ZTF_BANDS,
        difference_sign="isdiffpos",
        segments=(),
        cuts=(_FINK_TAG,),
    ),
    Dialect(
        "ZTF (Lasair)",
        (Channel("mjd", "unforcedmag", "unforcedmagerror"),),
        required=("unforcedmagstatus",),
        difference_sign="unforcedmagstatus",
        cuts=(Cut("limit", "unforcedmagstatus", "matches", "limit"),),
    ),
    Dialect(
        "ZTF (Zubercal)",
        (Channel("mjd", "mag", "magerr"),),
        required=("objectid", "objra|rcidin", "fieldid"),
        system=TimeSystem(MJD_ORIGIN, "barycentre", "TDB"),
        id="objectid",
        segments=(),
        error_scale=1e-4,
        file_band_pattern=r"_([gri])$",
    ),
    Dialect(
        "ZTF (forced photometry)",
        (Channel("jd", "forcediffimflux", "forcediffimfluxunc"),),
        required=("zpdiff",),
        kind="flux",
        zero_point="zpdiff",
        difference_fluxes="forcediffimflux",
        segments=("field", "ccdid", "qid"),
        cuts=(
            # 57 and 62 are remarks on the request: no star in the reference, and dates before the survey.
            Cut("quality", "procstatus", "matches", r"(?!((0|57|62)\b[, ]*)+$).*[1-9].*"),
            Cut("quality", "infobitssci", ">=", 2**25),
        ),
        position_pattern=r"input R\.A\. = (\S+) degrees\s+# Requested input Dec\. = (\S+) degrees",
    ),
    Dialect(
        "Gaia (a row a measurement)",
        (Channel("time", "mag", "fluxerror", error_flux="flux"),),
        required=("transitid|rejectedbyphotometry",),
        system=GAIA_TIME,
        id="sourceid",
        cuts=_make_flag_cuts("rejected", "rejectedbyphotometry", "rejectedbyvariability"),
    ),
    Dialect(
        "Gaia (bands in columns)",
        (
            _make_gaia_channel("G", "gtransittime", "gtransit"),
            _make_gaia_channel("BP", "bpobstime", "bp"),
            _make_gaia_channel("RP", "rpobstime", "rp"),
        ),
        system=GAIA_TIME,
        id="sourceid",
    ),
    Dialect(
        "ASAS-SN",
        (Channel("hjd|jd", "mag", "magerr|magerror"),),
        required=("camera|cam", "fluxerr|fluxerror"),
        system=TimeSystem(0.0, "sun"),
        id="asassnid",
        segments=("camera|cam",),
        cuts=(
            Cut("placeholder", "magerr|magerror", ">=", 99),
            Cut("quality", "quality", "matches", "[^G]"),
        ),
    ),
    Dialect(
        "ASAS-3",
        (Channel("hjd", "mag{}", "mer{}"),),
        required=("grade", "mag0", "mer0"),
        system=HJD_2450000,
        cuts=(Cut("placeholder", "mag{}", ">=", 29.9), Cut("quality", "grade", "matches", "[^AB]")),
        segment_keywords=("SECTION",),
    ),
    Dialect(
        "ATLAS",
        (Channel("mjd", "ujy", "dujy"),),
        kind="flux",
        unit="uJy",
        difference_fluxes="ujy",
        band="f",
        segment_epochs=(58417, 58882),
        cuts=(
            Cut("quality", "err", "!=", 0),
            *(Cut("quality", column, "<=", low) for column, (low, _) in _ATLAS_GOOD_RANGES.items()),
            *(Cut("quality", column, ">=", high) for column, (_, high) in _ATLAS_GOOD_RANGES.items()),
        ),
    ),
    Dialect(
        "CRTS",
        (Channel("mjd", "mag", "magerr"),),
        required=("blend",),
        id="inputid|masterid|id",
        segments=("masterid",),
        cuts=(Cut("blended", "blend", "!=", 0),),
    ),
    MACHO,
    replace(
        MACHO,
        columns=split_words("blank field tile seqn dateobs obsid pier exposure airmass rmag rerr")
        + ("",) * 13
        + ("bmag", "berr")
        + ("",) * 13,
        first_row_pattern=r",\d+,\d+,\d+,[45]\d{4}\.",
    ),
    Dialect(
        "AAVSO",
        (Channel("jd", "magnitude|mag", "uncertainty"),),
        required=("observercode|validationflag|fainterthan",),
        id="starname|target",
        ids_ignore_case=True,
        id_is_optional=True,
        segments=("observercode|obscode|observer",),
        has_observers=True,
        cuts=(
            *_make_flag_cuts("limit", "fainterthan"),
            Cut("discrepant", "validationflag", "matches", "D|T"),
            Cut("differential", "measurementmethod|mtype", "matches", "DIFF?|STEP"),
        ),
    ),
    _make_mission_dialect(
        "K2 (EVEREST)", Channel("time", "flux", "frawerr"), _KEPLER_BITS, required=("cadn", "fraw")
    ),
    # Lightkurve has already applied the user's quality mask, and `flux` is the column that the user chose.
    _make_mission_dialect(
        "Lightkurve", Channel("time", "flux", "fluxerr"), required=("cadenceno|sapflux|irq1",)
    ),
    _make_mission_dialect("Kepler or K2", _PDCSAP, _KEPLER_BITS, required=("sapquality",)),
    _make_mission_dialect("TESS", _PDCSAP, _TESS_BITS),
    _make_mission_dialect(
        "TESS (QLP)",
        Channel("time", "sapflux", "kspsapfluxerr|detfluxerr"),
        Cut("quality", "quality", "qlp"),
        required=("kspsapflux|detflux", "orbitid|kspsapflux"),
    ),
    _make_mission_dialect(
        "TESS (TGLC)", Channel("time", "calpsfflux"), _TESS_BITS, Cut("quality", "calaperflux", "missing")
    ),
    _make_mission_dialect(
        "TESS (eleanor)",
        Channel("time", "corrflux", "fluxerr"),
        _TESS_BITS,
        required=("rawflux",),
        unit="electron / s",
    ),
    _make_mission_dialect(
        "TESS (CDIPS)",
        Channel("tmidbjd", "irm1", "ire1"),
        Cut("quality", "irq1", "matches", "[^G0]"),
        kind="mag",
    ),
    _make_mission_dialect("K2 (K2SFF)", Channel("t", "fcor"), required=("fraw",)),
    _make_mission_dialect(
        "K2 (K2VarCat)", Channel("time", "detflux", "detfluxerr"), _KEPLER_BITS, required=("aptflux",)
    ),
    Dialect(
        "Pan-STARRS1 (detections)",
        (Channel("obstime", "psfflux", "psffluxerr"),),
        required=("filterid|filter",),
        kind="flux",
        unit="Jy",
        system=TimeSystem(MJD_ORIGIN, "observer", "TAI"),
        id="objid",
        band="filterid|filter",
        band_names=dict(zip("12345", "grizy", strict=True)),
        cuts=(Cut("placeholder", "psfflux", "<=", -999), Cut("quality", "psfqfperfect", "<=", 0.9)),
    ),
    Dialect(
        "WISE",
        tuple(map(_make_wise_channel, (1, 2, 3, 4))),
        required=("w1sigmproep|w1sigmpro|w2sigmproep|w2sigmpro|cntrmf",),
        id="origid|cntr01|cntrmf|sourceidmf|allwisecntr",
        cuts=(
            Cut("quality", "qualframe", "matches", "0"),
            Cut("quality", "qifact", "<=", 0),
            Cut("quality", "moonmasked", "!=", 0),
            Cut("quality", "saasep", "<", 0),
        ),
        id_is_optional=True,
    ),
    _make_rubin_dialect("alerts and DIA sources", "scienceflux", "psfflux|apflux"),
    _make_rubin_dialect(_RUBIN_DIA, "psfflux", "psfflux|apflux", "diasourceid|diaforcedsourceid"),
    _make_rubin_dialect("forced sources", "psfflux", "psfdiffflux", _RUBIN_FORCED_MARKERS),
    _make_rubin_dialect(_RUBIN_DIA, "psfflux", "psfflux|apflux"),
    _make_rubin_dialect("forced sources, as difference flux", "psfdiffflux", "psfdiffflux"),
    Dialect(
        "EROS-2",
        (Channel("date", "magr", "ermagr", "R"), Channel("date", "magb", "ermagb", "B")),
        required=("ermagr", "ermagb"),
    ),
    Dialect(
        "SDSS Stripe 82 (quasars)",
        tuple(Channel(f"mjd{band}", band, f"err{band}", band) for band in "ugriz"),
        columns=(*(name for band in "ugriz" for name in (f"mjd{band}", band, f"err{band}")), "ra", "dec"),
        first_row_pattern=r"(5\d{4}\.\d+,-?[\d.]+,-?[\d.]+,){5}",
    ),
)
