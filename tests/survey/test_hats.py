import inputs
import pandas as pd
import pytest

from starbeat import InputError
from starbeat.stages import COMMANDS
from starbeat.survey.hats import map_catalog
from starbeat.survey.runner import run_stages


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("band", [None, "all"])
def test_lsdb_gives_the_runners_values_lazily(shared, tmp_path, monkeypatch, band):
    import dask
    import lsdb

    from starbeat.settings import Settings

    monkeypatch.setitem(COMMANDS, "run", inputs.CHEAP)
    path = shared / "formats/hats_nested/catalog"
    catalog = lsdb.open_catalog(path)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = map_catalog(catalog, band=band, carry="ra_error")
    assert isinstance(lazy, lsdb.Catalog)
    results = lazy.compute(progress_bar=False)
    expected = pd.read_parquet(run_stages(path, tmp_path, inputs.CHEAP, settings=Settings(band=band)).catalog)
    for name in ("id", "band", "ra", "dec", "mean", "moment", "draw", "is_bright"):
        assert list(results[name]) == list(expected[name])
    assert "ra_error" in results
    assert 0 < len(lazy.cone_search(320, -40, 36000).compute(progress_bar=False)) < len(results)
    with pytest.raises(InputError, match="light curve"):
        map_catalog(catalog[["id", "ra", "dec"]])
