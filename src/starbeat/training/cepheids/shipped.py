"""Rebuild the shipped Cepheid models: ``python -m starbeat.training.cepheids.shipped DATA``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from starbeat.cepheids.bands import SHIPPED_BANDS
from starbeat.cepheids.funnel import Cuts
from starbeat.learning.weights import SHIPPED
from starbeat.training.cepheids import data
from starbeat.training.cepheids.examples import Sample, Star, simulate_sample
from starbeat.training.cepheids.network import ARCHITECTURES, RECIPE, fit_cepheid_model
from starbeat.training.datasets import LabelledStar

_EXAMPLE_COUNTS = {"Ks": 100_000, "I": 60_000}
_KS_LOG_ERROR_FACTOR = (-0.2, 0.4)
"""Infrared errors are understated more often than optical ones."""
_CREDIT = "Trained on data from OGLE (Udalski, Soszyński et al.), VVV (Minniti et al.), VMC, ZTF and UKIRT"


def simulate_shipped_sample(
    data_directory: Path, labelled: list[tuple[Star, LabelledStar]], band: str, seed: int = 0
) -> Sample:
    """For Ks, transformed stars on VVV's cadences; for I, untransformed stars, mostly on OGLE's."""
    stars, hosts = [star for star, _ in labelled], data.load_vvv_curves(data_directory, "train")
    ogle_stars = [star for star, source in labelled if source.dataset in data.I_BAND_SETS]
    if band == "I":
        hosts = hosts[::6] + [star.curve for star in ogle_stars]
        return simulate_sample(stars, hosts, _EXAMPLE_COUNTS[band], cuts=Cuts(), seed=seed)
    variables = data.load_vvv_variables(data_directory, "train")
    quiet_hosts = [data.subtract_signal(star.curve, star.period) for star in variables]
    transform = data.fit_ks_transform(data_directory, ogle_stars)
    return simulate_sample(
        stars, hosts, _EXAMPLE_COUNTS[band], cuts=Cuts(), quiet_hosts=quiet_hosts, transform=transform,
        log_error_factor=_KS_LOG_ERROR_FACTOR, seed=seed,
    )  # fmt: skip


def rebuild_models(
    data_directory: Annotated[Path, typer.Argument(help="The directory of the surveys' tables.")],
    out: Path = SHIPPED,
    architecture: str = "features",
    members: int = 3,
    epochs: int = 30,
    seed: int = 0,
) -> None:
    labelled, network = list(data.load_stars(data_directory, "train")), ARCHITECTURES[architecture]
    recipe = replace(RECIPE, epochs=epochs)
    for band in SHIPPED_BANDS:
        sample = simulate_shipped_sample(data_directory, labelled, band, seed)
        model = fit_cepheid_model(
            sample, network, band=band, cuts=Cuts(), recipe=recipe, members=members, seed=seed
        )
        metadata = {**model.metadata, "type2_validated": band != "Ks", "credit": _CREDIT}
        replace(model, metadata=metadata).save(path := out / f"cepheids_{band.lower()}.npz")
        print(f"Wrote {path}")


if __name__ == "__main__":
    typer.run(rebuild_models)
