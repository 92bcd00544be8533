from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from starbeat.cepheids.options import CalibrationOptions
from starbeat.cli.options import Inputs, Out


def calibrate(
    *,
    inputs: Inputs,
    out: Out,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A catalogue such as 2MASS to fit zero points to.")
    ] = None,
    offsets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Published offsets to apply: pawprint, chip, offset.")
    ] = None,
    options: CalibrationOptions,
) -> None:
    """Give each chip of each pawprint its own zero point, and gather detections into light curves."""
    from starbeat.cepheids import calibration

    print(calibration.calibrate(inputs, out, reference=reference, offsets=offsets, **asdict(options)))
    print(f"Wrote {' and '.join(str(out / name) for name in calibration.FILES)}.")
