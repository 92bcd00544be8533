"""The charts and an object's plots, checked by their pixels in real browsers."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from browsers import find_pixels, get_open_id, send_keys, wait_until
from inputs import make_sine_columns
from reports import create_curves, write_test_report
from transits import MINUTE, simulate_transits

import starbeat as sb
from starbeat.catalog import Column, SideTable

MODEL_COLOUR = (213, 94, 0)


def convert_to_axis(page, selector, columns, limits):
    """Return the horizontal axis's values at these pixel ``columns``."""
    return np.interp(columns, [62, page.locator(selector).bounding_box()["width"] - 14], limits)


def test_the_charts_and_their_captions_follow_the_filter(tab, plain_report):
    page = tab.open(plain_report)
    assert page.inner_text("#dropped dd >> nth=0") == "12"
    assert page.locator("#funnel .bar").all_text_contents() == ["measured12", "network3"]
    titles = " ".join(page.locator("figure h3").all_text_contents())
    for title in ("Period and τ", "τ and", "Quasar plane", "QPO or DRW", "Period histogram", "Galactic map"):
        assert title in titles
    assert all(text.endswith(" 12 objects.") for text in page.locator("figure p").all_text_contents())

    histogram = "canvas[aria-label='Period histogram']"

    def count_raised_bins():
        page.locator(histogram).scroll_into_view_if_needed()
        wait_until(page, f'!charts.stale.has(document.querySelector("{histogram}"))')
        columns, rows = find_pixels(page, histogram)
        return 1 + np.count_nonzero(np.diff(np.unique(columns[rows < 230])) > 14)

    assert count_raised_bins() > 1
    page.fill("#filter", "period < 0.6")
    assert count_raised_bins() == 1
    assert all(
        text.endswith(" 1 object of those shown.") for text in page.locator("figure p").all_text_contents()
    )

    x, y = np.mean(find_pixels(page, ".plane"), axis=1)
    page.locator(".plane").first.click(position={"x": x + 2, "y": y})
    assert get_open_id(page) == "star-0"


def test_folds_show_the_points_that_were_read_with_magnitudes_downwards(tab, plain_report):
    page = tab.open(plain_report)
    (series,) = page.evaluate(
        "unpackSeries(CURVES.get('star-3')).map(s => [[...s.time], [...s.value], [...s.error]])"
    )
    for unpacked, expected, tolerance in zip(
        series, make_sine_columns(3).values(), (1e-7, 1e-5, 0.002), strict=True
    ):
        assert unpacked == pytest.approx(expected, abs=tolerance)
    page.click("#start-review")
    for selector, cycles in (("#fold", 1), ("#fold2", 2)):
        columns, rows = find_pixels(page, selector)
        phase = convert_to_axis(page, selector, columns, [-0.25, 1.25])
        assert (
            np.corrcoef(rows, np.sin(2 * np.pi * (cycles * phase + make_sine_columns()["time"][0] / 0.57)))[
                0, 1
            ]
            > 0.9
        )
    page.fill("#custom-period", "0.61")
    assert not np.array_equal(find_pixels(page, "#fold2"), [columns, rows])


def test_eclipses_fold_at_phase_zero_and_a_transit_has_a_binned_close_up(tab, tmp_path):
    curve, mid_times = simulate_transits(0, period=2.3, cadence=10 * MINUTE, span=20, snr=60)
    curves = [
        sb.LightCurve(curve.time, flux=curve.value, fluxerr=curve.error, id=name, meta={"index": index})
        for index, name in enumerate(["measured", "no primary time"])
    ]

    def create_row(index):
        eclipse = {"primary_time": float(mid_times[3]), "primary_depth": 0.005, "eclipse_duration": 0.12}
        return {"class": "eclipsing", "period": 2.3, "epoch": float(mid_times[3]) + 0.7} | (
            {} if index else eclipse
        )

    page = tab.open(write_test_report(tmp_path, curves, create_row))
    page.click("#start-review")
    for colour in ((0, 114, 178), MODEL_COLOUR):
        columns, rows = find_pixels(page, "#eclipse", colour)
        durations = convert_to_axis(page, "#eclipse", columns, [-2, 2])
        assert np.ptp(durations) > 3.7
        assert np.median(rows[np.abs(durations) < 0.3]) - np.median(rows[np.abs(durations) > 0.6]) > 100
    for has_close_up in (True, False):
        assert page.is_visible("#eclipse") == has_close_up
        columns, rows = find_pixels(page, "#fold")
        phase = convert_to_axis(page, "#fold", columns[rows > 130], [-0.25, 1.25])
        assert np.abs(phase - np.rint(phase)).max() < 0.06
        page.keyboard.press("j")


def test_lags_are_listed_and_drawn_by_wavelength(tab, tmp_path):
    lags = {"g": 0.0, "i": 4.0, "r": 2.0, "u": -1.5, "y": 8.0, "z": 6.0}
    table = SideTable(
        "lags", (Column("band", "", type=str), *(Column(n, "") for n in ("lag", "lag_low", "lag_high")))
    )
    rows = [
        {"band": band, "lag": lag, "lag_low": lag - 0.2, "lag_high": lag + 0.2} for band, lag in lags.items()
    ]
    report = write_test_report(
        tmp_path, create_curves("a"), lambda _: {"n_lags": 5, "lags": rows}, tables=(table,), command="lags"
    )
    page = tab.open(report)
    page.click("#table tbody tr")
    assert page.locator("#side-table td:first-child").all_text_contents() == list("ugrizy")
    assert np.corrcoef(*find_pixels(page, "#side-plot"))[0, 1] < -0.98


def test_a_real_run_of_degenerate_curves_shows_each_without_error(tab, tmp_path):
    time, mag, error = make_sine_columns().values()
    curves = [
        sb.LightCurve(
            time, flux=mag * 1e-15, fluxerr=error * 1e-15, band=np.resize(["g", "<r>"], 120), id="two"
        ),
        sb.LightCurve(time, flux=mag, id="no errors"),
        sb.LightCurve(time, flux=0 * mag + 1, fluxerr=error, id="flat"),
        sb.LightCurve(time[:1], flux=mag[:1], fluxerr=error[:1], id="one point"),
        sb.LightCurve([], flux=[], fluxerr=[], id="empty"),
    ]
    sb.run(curves, tmp_path, only="period")
    page = tab.open(tmp_path / "report.html")
    page.click("tbody tr")
    for object_id in sorted(curve.id for curve in curves):
        assert get_open_id(page) == object_id
        assert page.is_visible("#curve") == (object_id != "empty")
        page.keyboard.press("j")
    assert page.inner_text("#bands").split() == ["<r>", "g"]
    assert "Accept the result" in page.inner_text("#accept")


def test_an_object_lists_its_nearest_neighbours_and_opens_them(tab, tmp_path):
    ids = [f"star-{n}" for n in range(10)]
    report = write_test_report(tmp_path, create_curves(ids))
    vectors = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    table = pa.table({"id": ids[:9], "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 4)})
    metadata = pq.read_schema(tmp_path / "catalog.parquet").metadata
    pq.write_table(table[::-1].replace_schema_metadata(metadata), tmp_path / "embeddings.parquet")
    sb.write_report(tmp_path)
    page = tab.open(report)
    page.click("#start-review")
    expected = [ids[index] for index in np.linalg.norm(vectors - vectors[0], axis=1).argsort()[1:8]]
    assert page.locator("#neighbor-list span").all_text_contents() == expected
    page.click("#neighbor-list button >> nth=2")
    assert get_open_id(page) == expected[2]
    send_keys(page, "k")
    assert get_open_id(page) == "star-0"
    send_keys(page, *"j" * 9)
    assert (get_open_id(page), page.is_visible("#neighbors")) == ("star-9", False)
