"""Every numeric option refuses a value that it cannot use, with exit status 2 and before writing anything."""

from dataclasses import fields
from typing import get_args

import pytest
from inputs import make_sine_columns, run_cli, write_csv

from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, Settings

FLOAT_OPTIONS = {
    f"--{field.name.replace('_', '-')}": min((*get_args(field.type)[2:], {"run"})[0])
    for group in (Settings, Execution, ReadOptions)
    for field in fields(group)
    if get_args(field.type)[0] in (float, float | None)
}


@pytest.mark.parametrize(
    ("command", "option", "values"),
    [
        *((command, option, ["nan", "inf", "-inf"]) for option, command in FLOAT_OPTIONS.items()),
        ("frequencies", "--modes", [5000, 0]),
        ("periodicity", "--simulations", [10**12, 0]),
        ("run", "--workers", [10**6, -1]),
        ("run", "--seed", [2**64, -1]),
        ("run", "--chunk-points", [2**64, 0]),
        ("run", "--min-period", [1e-300, 1e300]),
        ("run", "--max-period", [1e-300, 1e300]),
        ("run", "--error-scale", [1e-300, 1e300]),
        ("run", "--error-floor", [1e300, -1]),
        ("run", "--time-origin", [1e300, -1e300]),
        ("lags", "--max-lag", [1e300, 0]),
        ("cepheids", "--amplitude-cut", [-1]),
    ],
)
def test_an_unusable_number_exits_2(tmp_path, capsys, command, option, values):
    source = write_csv(tmp_path / "star.csv", make_sine_columns() | {"band": ["I"] * 120})
    for value in values:
        assert run_cli(command, source, "-o", tmp_path / "out", f"{option}={value}") == 2
        assert option[2:] in capsys.readouterr().err.replace("_", "-")
        assert not (tmp_path / "out").exists()
