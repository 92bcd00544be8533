import csv

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from inputs import CHEAP, make_sine_columns, run_cli

from starbeat import LightCurve
from starbeat.catalog.export import open_catalog
from starbeat.survey.runner import run_stages

IDS = ["=1+1", "007", "4057091150787104896", "refused", "-12", "\N{GREEK SMALL LETTER DELTA} Cep"]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    curves = [LightCurve(*make_sine_columns(seed).values(), id=id) for seed, id in enumerate(IDS)]
    return run_stages(curves, tmp_path_factory.mktemp("run"), CHEAP).catalog


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "vot"])
def test_units_ids_and_nulls_survive(catalog, tmp_path, suffix):
    path = tmp_path / f"catalog.{suffix}"
    assert run_cli("export", catalog.parent, "-o", path) == 0
    actual, expected = Table.read(path), open_catalog(catalog)
    assert list(actual["id"]) == [*IDS[:-1], "\\u03b4 Cep" if suffix == "fits" else IDS[-1]]
    assert (actual["mean"].unit, actual["moment"].unit, actual["ra"].unit) == (u.mag, u.d, u.deg)
    for name in ("mean", "rank", "is_bright"):
        assert list(actual[name].mask) == [id == "refused" for id in IDS]
        np.testing.assert_array_equal(actual[name].compressed(), expected[name].compressed())


def test_a_spreadsheet_runs_no_formula(catalog, tmp_path, capsys):
    path = tmp_path / "catalog.csv"
    assert run_cli("export", catalog, "-o", path) == 0
    assert [row["id"] for row in csv.DictReader(path.read_text().splitlines())] == ["'=1+1", *IDS[1:]]
    assert run_cli("export", catalog, "-o", path) == 2
    assert "--overwrite" in capsys.readouterr().err
