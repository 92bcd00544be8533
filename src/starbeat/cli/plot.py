import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from starbeat.cli.options import Inputs
from starbeat.cli.survey import print_compilation_notice
from starbeat.disk import require_new_file, require_suffix, write_atomically
from starbeat.errors import InputError
from starbeat.readers.options import ReadOptions
from starbeat.settings import Settings, Trend
from starbeat.startup import import_arrow_without_pandas

if TYPE_CHECKING:
    from starbeat.lightcurve import LightCurve

_RESULT_KINDS = (
    "period",
    "curve",
    "periodogram",
    "coherence",
    "quasar",
    "periodicity",
    "frequencies",
    "timings",
    "lags",
)
_KINDS_WITHOUT_PERIOD = ("drw", "quasar", "periodicity", "frequencies", "lags")


def plot(
    *,
    inputs: Inputs,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .png, .pdf or .svg file. Default: ID-KIND.png.")
    ] = None,
    id: Annotated[str | None, typer.Option("--id", help="The object, if the input holds several.")] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            "--model",
            help=f"One of {', '.join(_RESULT_KINDS)}; or a model, such as drw, qpo, periodic or sho+drw. "
            "Default: period. For a run's directory: a figure such as period-amplitude, period-coherence or "
            "quasar-plane. Default: all.",
        ),
    ] = None,
    posterior: Annotated[bool, typer.Option("--posterior", help="Draw the model's corner plot.")] = False,
    psd: Annotated[
        bool, typer.Option("--psd", help="Draw the model's power spectrum and structure function.")
    ] = False,
    band: Annotated[str | None, typer.Option(help="Use this band only; for lags, the reference.")] = None,
    period: Annotated[float | None, typer.Option(help="A known period, in days.")] = None,
    min_period: Annotated[float | None, typer.Option(help="Shortest period, in days.")] = None,
    max_period: Annotated[float | None, typer.Option(help="Longest period, in days.")] = None,
    trend: Annotated[
        Trend | None, typer.Option(help="A model's polynomial. Default: cubic if periodic, else constant.")
    ] = None,
    error_scale: Annotated[float, typer.Option(help="Multiply the errors by this.")] = 1.0,
    error_floor: Annotated[float, typer.Option(help="Add this to the errors in quadrature.")] = 0.0,
    seed: Annotated[int, typer.Option(help="Seed of the posterior and the simulations.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    reading: ReadOptions,
) -> None:
    """Draw one object's folds, model or posterior; or, given a run's directory, its whole catalogue."""
    if out is not None:
        require_suffix(out, ".png", ".pdf", ".svg")
    if len(inputs) == 1 and id is None and _is_catalog_request(Path(inputs[0]), kind):
        _plot_catalog(Path(inputs[0]), kind or "all", out, overwrite=overwrite)
        return
    kind = kind or "period"
    settings = Settings(
        min_period=min_period, max_period=max_period, trend=trend, error_scale=error_scale,
        error_floor=error_floor, seed=seed,
    )  # fmt: skip
    kind = "qpo" if posterior and kind == "period" else "drw" if psd and kind == "period" else kind
    if (posterior or psd) and kind in _RESULT_KINDS:
        raise InputError("--posterior and --psd need one of the models, such as --kind drw or --kind qpo")
    if period is not None and (not 0 < period < float("inf") or kind in _KINDS_WITHOUT_PERIOD):
        raise InputError(
            f"--period must be positive, and does not go with --kind {', '.join(_KINDS_WITHOUT_PERIOD)}"
        )
    import_arrow_without_pandas()
    import matplotlib.pyplot as plt

    from starbeat.numerics.jit import on_first_compilation
    from starbeat.readers.inputs import read_single_curve, resolve_band
    from starbeat.readers.planning.files import list_input_files

    curve = read_single_curve(inputs, id, reading)
    band = band and resolve_band(band, [curve])
    curve = curve.select_band(band) if band and kind != "lags" else curve
    stem = re.sub(r"[^\w.+-]", "_", curve.id).lstrip(".-")[:50] or "object"
    out = out or Path(f"{stem}-{kind}{'-posterior' * posterior}{'-psd' * psd}.png")
    require_new_file(out, overwrite=overwrite, inputs=list_input_files(inputs))
    plt.switch_backend("agg")
    with on_first_compilation(print_compilation_notice):
        result = _measure(curve, kind, period, band, settings)
        result = result.sample(seed=seed) if posterior else result
        draw = result.plot_spectrum if psd else result.plot
        axes = draw(period=period) if kind in ("curve", "periodogram") else draw()
    _save_figure(axes, out)
    print(f"{result!r}\nWrote {out}.")


def _save_figure(axes: Any, out: Path) -> None:
    import matplotlib.pyplot as plt
    import numpy as np

    figure = np.ravel(axes)[0].figure
    with write_atomically(out) as temporary:
        figure.savefig(temporary, format=out.suffix[1:].lower(), dpi=130)
    plt.close(figure)


def _is_catalog_request(path: Path, kind: str | None) -> bool:
    """A directory may hold light curves beside a catalogue; a ``kind`` for one object then selects those."""
    import_arrow_without_pandas()
    from starbeat.catalog.ownership import is_result
    from starbeat.catalog.storage import FILE_NAME
    from starbeat.plotting.catalog import CATALOG_FIGURES

    if kind in ("all", *CATALOG_FIGURES) or (path.name == FILE_NAME and is_result(path)):
        return True
    return (kind is None or "-" in kind) and is_result(path / FILE_NAME)


def _plot_catalog(directory: Path, kind: str, out: Path | None, *, overwrite: bool) -> None:
    import matplotlib.pyplot as plt

    from starbeat.catalog.figures import plot_catalog

    plt.switch_backend("agg")
    axes = plot_catalog(directory, kind)
    out = out or Path(f"catalog-{kind}.png")
    require_new_file(out, overwrite=overwrite)
    _save_figure(axes, out)
    print(f"Wrote {out}.")


def _measure(curve: LightCurve, kind: str, period: float | None, band: str | None, settings: Settings) -> Any:
    from starbeat.analysis import Analysis
    from starbeat.spectra.periodogram import periodogram

    star = Analysis(curve, settings, {"period": period} if period else {}, band=band)
    if kind == "periodogram":
        return periodogram(star.curve, **star.limits)
    return getattr(star, kind) if kind in _RESULT_KINDS else star.fit(kind)
