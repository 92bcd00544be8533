"""Luminosity as evidence, in a simulated Galaxy: ``python benchmarks/cepheids_bulge.py [--quick]``.

The Galaxy here differs on purpose from the smooth model in relations.toml: it has a bar, spiral arms, a warp,
clumpy dust and other scale lengths. The light curves are held-out OGLE stars in Ks on real VVV cadences.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from cepheids import CUTS, IS_QUICK, fit_transform, load_hosts, select_scored_stars
from common import DATA, show

import starbeat as sb
from starbeat.cepheids.galaxy import ReddeningMap
from starbeat.cepheids.relations import load_relations
from starbeat.cepheids.shapes import OTHER
from starbeat.training.cepheids.mismatch import inject_stars

RELATIONS, MAP_PATH = load_relations(), DATA / "infrared/bulge_reddening.parquet"
COUNTS = {"classical": 300, "type2": 600, "other": 300}
SUN_DISTANCE, J_RATIO, H_RATIO = 8.2, 0.49, 1.4
STEPS = np.arange(0.25, 30, 0.5)


def to_cartesian(longitude, latitude, distance):
    longitude, latitude = np.radians(longitude), np.radians(latitude)
    in_plane = distance * np.cos(latitude)
    return (
        in_plane * np.cos(longitude) - SUN_DISTANCE,
        in_plane * np.sin(longitude),
        distance * np.sin(latitude),
    )


def compute_true_density(kind, x, y, z):
    radius, azimuth = np.hypot(x, y), np.arctan2(y, -x)
    if kind == "classical":
        arms = 1 + 0.7 * np.cos(4 * (azimuth - np.log(radius / 3) / np.tan(np.radians(13))))
        height = 0.06 + 0.035 * np.maximum(radius - 7, 0)
        warp = 0.03 * np.maximum(radius - 9, 0) ** 2 * np.sin(azimuth - 0.3)
        return (radius > 3.3) * arms * np.exp(-radius / 2.8 - np.abs(z - warp) / height) / height
    along, across = x * np.cos(0.45) - y * np.sin(0.45), x * np.sin(0.45) + y * np.cos(0.45)
    bar = np.exp(-np.sqrt((along / 0.75) ** 2 + (across / 0.45) ** 2 + (z / 0.35) ** 2))
    return bar + 0.02 * np.exp(-radius / 3 - np.abs(z) / 0.9) + 0.01 * (1 + radius**2 + z**2) ** -1.5


def draw_population(kind, count, reddening_map, rng):
    """Draw stars at |l| < 9.4, |b| < 1.5 deg with 11 < Ks < 15. Non-Cepheids have random reddening."""
    stars = [
        star
        for star in select_scored_stars()
        if star.group == kind or (kind, star.get_label(CUTS)) == ("other", OTHER)
    ]
    table = pd.DataFrame(
        rng.uniform([-9.4, -1.5, 1], [9.4, 1.5, 29], (300_000, 3)), columns=["l", "b", "distance"]
    )
    relation = "type2" if kind == "other" else kind
    weights = (
        compute_true_density(relation, *to_cartesian(table.l, table.b, table.distance)) * table.distance**2
    )
    table = table.sample(5 * count, weights=weights, replace=True, random_state=rng).reset_index(drop=True)
    size = len(table)
    x, y, z = to_cartesian(table.l.to_numpy()[:, None], table.b.to_numpy()[:, None], STEPS)
    dust = np.exp(-np.maximum(np.hypot(x, y), 4) / 2.8 - np.abs(z) / 0.08) * rng.lognormal(
        0, 1, (size, len(STEPS))
    )
    fraction = (dust * (table.distance.to_numpy()[:, None] > STEPS)).sum(1) / dust[
        :, STEPS < SUN_DISTANCE
    ].sum(1)
    mapped = reddening_map.lookup(table.l.to_numpy(), table.b.to_numpy())[0]
    excess = (mapped * rng.normal(1, 0.1, size) + rng.normal(0, 0.05, size)) * fraction
    excess *= rng.uniform(0.2, 1, size) if kind == "other" else 1
    table["star"] = [stars[index] for index in rng.integers(len(stars), size=size)]
    table["period"] = period = np.array([star.template.period for star in table.star])

    def draw_intrinsic(quantity):
        return rng.normal(
            RELATIONS.evaluate(relation, quantity, period), RELATIONS[relation, quantity]["scatter"]
        )

    table["ks"] = draw_intrinsic("ks") + 5 * np.log10(100 * table.distance) + J_RATIO * excess
    table["ks"] = rng.uniform(11, 15, size) if kind == "other" else table.ks
    for band, reddening, limit in (("j", excess, 20), ("h", excess * J_RATIO / H_RATIO, 19)):
        mean = table.ks + draw_intrinsic(f"{band}_ks") + reddening
        table[f"{band}_err"] = np.hypot(0.04, 0.2 * 10 ** (0.4 * (mean - limit))).fillna(1)
        table[band] = np.where(mean < limit, rng.normal(mean.fillna(0), table[f"{band}_err"]), np.nan)
    return table[table.ks.between(11, 15) & np.isfinite(excess)][:count].assign(truth=kind)


def show_metrics(name, table, predicted):
    figures = []
    for kind in ("classical", "type2"):
        is_correct = ((predicted == kind) & (table.truth == kind)).sum()
        figures.append(
            f"{is_correct / (predicted == kind).sum():.3f}, {is_correct / (table.truth == kind).sum():.3f}"
        )
    show(name, "; ".join(figures))


def score_bulge(directory):
    rng, reddening_map = np.random.default_rng(0), ReddeningMap(MAP_PATH, RELATIONS)
    populations = [
        draw_population(kind, count // (1 + IS_QUICK), reddening_map, rng) for kind, count in COUNTS.items()
    ]
    table = pd.concat(populations, ignore_index=True)
    table["id"], hosts, curves = table.index.astype(str), load_hosts(15.3), []
    host_magnitudes = np.array([np.median(host.value) for host in hosts])
    for row in table.itertuples():
        nearest = [hosts[index] for index in np.argsort(np.abs(host_magnitudes - row.ks))[:30]]
        curve = inject_stars(
            [row.star], nearest, 1, noise="drawn", transform=fit_transform(), seed=row.Index
        )[1][0]
        curves.append(
            sb.LightCurve(
                curve.time, curve.value - curve.value.mean() + row.ks, curve.error, band="Ks", id=row.id
            )
        )
    table[["id", "l", "b", "ks", "j", "j_err", "h", "h_err"]].to_parquet(directory / "colours.parquet")
    print(table.truth.value_counts().to_dict(), "Precision, recall of classical; of type II. Target 0.95.")

    def score_run(name, **options):
        catalog = sb.find_cepheids(
            curves, colours=directory / "colours.parquet", workers=1, **options
        ).to_pandas()
        is_recovered = (table.truth == "other") | (np.abs(catalog.period / table.period - 1) < 0.01)
        predicted, rows = catalog["class"].where(is_recovered, "other"), catalog.reason != "low_amplitude"
        show_metrics(f"{name}: the whole search", table[rows], predicted[rows])
        rows = (predicted != "other") & (table.truth != "other")
        show_metrics("  the type alone, of the Cepheids that are accepted", table[rows], predicted[rows])
        rows = (predicted == "classical") & (table.truth == "classical")
        show(
            "  median bias of classical distances",
            f"{(catalog.distance / table.distance - 1)[rows].median():+.1%}",
        )

    score_run("Without a map")
    score_run("With the map", reddening_map=MAP_PATH)
    for j_ratio, h_ratio in ((0.42, 1.2), (0.56, 1.6))[: 1 if IS_QUICK else 2]:
        laws = [
            f'[extinction.{name}]\nratio = {ratio}\nerror = {error}\nsource = ""\n'
            for name, ratio, error in (("j_ks", j_ratio, 0.03), ("h_ks", h_ratio, 0.1))
        ]
        (path := directory / f"law-{j_ratio}.toml").write_text("".join(laws))
        score_run(f"Wrong ratios {j_ratio} and {h_ratio}", reddening_map=MAP_PATH, relations=path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        score_bulge(Path(temporary_directory))
