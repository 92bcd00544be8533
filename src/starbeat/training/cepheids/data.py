"""The public data behind the shipped Cepheid models, read from a directory of the surveys' tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from starbeat.errors import UnusableCurve
from starbeat.lightcurve import LightCurve
from starbeat.periods.fourier import fourier_fit
from starbeat.periods.series import align_harmonics
from starbeat.readers.inputs import read_curves
from starbeat.readers.options import ReadOptions
from starbeat.readers.plain import open_table
from starbeat.spectra.sampling import require_measurable
from starbeat.training.cepheids.examples import LABELS, Star
from starbeat.training.cepheids.infrared import KsTransform
from starbeat.training.cepheids.templates import Template
from starbeat.training.datasets import LabelledStar, Partition, assign_partition, load_dataset

I_BAND_SETS = ("ogle3_lmc", "ogle4_lmc_cep", "debosscher", "ogle3_blg_lpv")
BANDS = dict.fromkeys(I_BAND_SETS, "I") | {"ztf_chen": "r", "ukirt_yso": "K"}
VVV_FIELDS = ("vvv_field_a", "vvv_field_b")
_GROUPS = {
    "classical": ("cepheid_f", "DCEP"),
    "type2": ("type2_cepheid",),
    "overtone": ("cepheid_overtone",),
    "binary": ("eclipsing", "EA/EB", "EW", "Ell"),
    "rotator": ("rotating", "YSO"),
}
_MAX_OTHERS_PER_TYPE = 60
# Near 10 d a resonance changes the phases quickly, at periods that differ between galaxies.
_RESONANCE = (7.0, 15.5)


def load_vvv_curves(data_directory: Path, partition: Partition) -> list[LightCurve]:
    paths = [data_directory / name / "photometry.parquet" for name in VVV_FIELDS]
    curves = [curve for path in paths for curve in read_curves(path, ReadOptions())]
    return [curve for curve in curves if assign_partition({"id": curve.id}) == partition]


def load_vvv_variables(data_directory: Path, partition: Partition) -> list[LabelledStar]:
    curves = {curve.id: curve for curve in load_vvv_curves(data_directory, partition)}
    tables = {name: pq.read_table(data_directory / name / "some_labels.parquet") for name in VVV_FIELDS}
    rows = [(name, row) for name, table in tables.items() for row in table.to_pylist() if row["id"] in curves]
    return [LabelledStar(name, curves[row["id"]], row, partition) for name, row in rows]


def subtract_signal(curve: LightCurve, period: float) -> LightCurve:
    """Return a periodic star as a constant one: its residuals, corrected for the fit's degrees of freedom."""
    fit = fourier_fit(curve, period)
    return curve.with_values(
        value=fit.mean + fit.residual / np.sqrt(1 - (2 * fit.harmonics + 2) / len(curve))
    )


def load_stars(
    data_directory: Path, partition: Partition, datasets: Iterable[str] = BANDS
) -> Iterator[tuple[Star, LabelledStar]]:
    """Yield each star with its published data. A star in two surveys is yielded twice, with one id."""
    labelled = [star for name in datasets for star in load_dataset(data_directory, name, partition=partition)]
    counts, ogle_templates = Counter[str](), defaultdict[str, list[Template]](list)
    for source in labelled + load_vvv_variables(data_directory, partition):
        names = [source.truth.get(key) for key in ("class", "family", "published_type")]
        group = next((group for group, members in _GROUPS.items() if set(members) & set(names)), "other")
        group = "other" if group in LABELS and not 3.2 < source.period < 45 else group
        counts[f"{group} {names}"] += 1
        # Debosscher's Cepheids may be OGLE's under other ids.
        is_duplicate = source.dataset == "debosscher" and "cepheid" in names
        if is_duplicate or (group == "other" and counts[f"{group} {names}"] > _MAX_OTHERS_PER_TYPE):
            continue
        with suppress(UnusableCurve):
            curve = source.curve.select_band(BANDS.get(source.dataset)).in_magnitudes()
            require_measurable(curve, fitted=26)
            template = Template.from_curve(curve, source.period if source.period > 0 else None)
            if source.dataset in I_BAND_SETS:
                ogle_templates[group].append(template)
            elif group in LABELS:
                if (
                    template.amplitude > 1.8
                    or np.median(np.abs(template.residuals)) > 0.06 * template.amplitude
                ):
                    continue
                # ZTF's reference fluxes are unreliable, so an OGLE star gives the amplitude and residuals.
                donor = min(ogle_templates[group], key=lambda other: abs(other.period - template.period))
                harmonics = template.harmonics * donor.amplitude / template.amplitude
                template = replace(donor, period=template.period, harmonics=harmonics)
            yield Star(curve.id, group, curve, template), source


def fit_ks_transform(data_directory: Path, stars: list[Star]) -> KsTransform:
    """Fit to I-band ``stars``, the H-band templates of Inno et al. (2015) and VMC's Ks amplitudes."""
    with open_table(data_directory / "infrared/jh_templates.csv", ("band", "a1")) as table:
        bands, lows, highs = (
            table.read_texts("band"),
            table.read_numbers("periodmin"),
            table.read_numbers("periodmax"),
        )
        terms = [table.read_numbers(f"a{k}") * np.exp(1j * table.read_numbers(f"phi{k}")) for k in (1, 2, 3)]
    shapes, classical = [], [star.template for star in stars if star.group == "classical"]
    for band, low, high, infrared in zip(bands, lows, highs, np.transpose(terms), strict=True):
        if band == "H" and 3 <= low < 30 and not _RESONANCE[0] <= low < _RESONANCE[1]:
            in_bin = [template for template in classical if low <= template.period < high]
            optical = align_harmonics(np.array([template.harmonics[:3] for template in in_bin]))
            shapes.append(
                (float(np.median([t.period for t in in_bin])), (optical / optical[:, :1]).mean(0), infrared)
            )
    templates = {star.id: star.template for star in stars if star.group in ("classical", "type2")}
    rows = pq.read_table(data_directory / "infrared/magellanic_cepheid_means.parquet").to_pylist()
    pairs = [
        (templates[row["ogle_id"]], row["amp_ks"])
        for row in rows
        if row["ogle_id"] in templates and row["amp_ks"]
    ]
    return KsTransform.fit(shapes, pairs)
