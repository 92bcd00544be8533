"""The table and its filter, in real browsers."""

import pytest
from browsers import apply_filters, list_ids
from reports import SPECIAL_IDS, create_curves, write_test_report

from starbeat.report import page as report_page
from starbeat.survey import curve_sample

STARS = [f"star-{n}" for n in range(12)]
RRAB, RRC, CONSTANT = (STARS[first::3] for first in range(3))


@pytest.fixture(scope="module")
def periodicity_report(tmp_path_factory):
    """Only star-0 and star-1 are significant."""

    def create_row(index):
        return {"period": 20.0 + index, "p_value": 0.004 * (1 + index**3), "q_value": 0.02 * (1 + index**2)}

    out = tmp_path_factory.mktemp("periodicity")
    return write_test_report(out, create_curves(STARS[:6]), create_row, command="periodicity")


def test_ids_stay_text_and_the_table_sorts_filters_and_turns_pages(tab, special_id_report):
    page, ids = tab.open(special_id_report), [*SPECIAL_IDS, *(f"star-{n}" for n in range(17))]
    first_page = list_ids(page)
    page.click("#next-page")
    assert sorted(first_page + list_ids(page)) == sorted(ids)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    page.click("th button[value=period]")
    assert list_ids(page) == ids[:25]
    page.click("th button[value=period]")
    assert list_ids(page) == ids[:-26:-1]
    results = apply_filters(page, ["STAR-1 period > 14", *SPECIAL_IDS])
    assert results["STAR-1 period > 14"][0] == [f"star-{n}" for n in range(16, 10, -1)]
    assert all(object_id in results[object_id][0] for object_id in SPECIAL_IDS)
    assert results["=1+1"][0] == ["=1+1"]
    page.select_option("#add-column", "qpo_sigma")
    assert "qpo_sigma (d)" in page.locator("th").all_text_contents()


def test_each_filter_gives_the_rows_that_it_says(tab, plain_report):
    pulsators = [star for star in STARS if star not in CONSTANT]
    expected = {
        **dict.fromkeys(["class==rrab", "class=RRab", "class = 'rrab'", "class: rrab", "class:rrab"], RRAB),
        **dict.fromkeys(["rrab", "class is rrab", "class ~ ab"], RRAB),
        **dict.fromkeys(
            ["class = rrab, rrc", "class=rrab,rrc", "class = rrab or rrc", "rrab, rrc"], pulsators
        ),
        **dict.fromkeys(["class in (rrab, rrc)", "not constant", "class is not constant"], pulsators),
        **dict.fromkeys(["class != rrab, rrc", "class != rrab or rrc", "class not in (rrab, rrc)"], CONSTANT),
        **dict.fromkeys(
            ["class != rrab and rrc", "not rrab, rrc", "class is neither rrab nor rrc"], CONSTANT
        ),
        **dict.fromkeys(["rrab with period > 0.6", "class = rrab, P > 0.6 d", "0.6 < P rrab"], RRAB[1:]),
        "class = rrab or period > 6": [*RRAB, *STARS[10:]],
        "P > 0.6": STARS[1:],
        "period = 0.57, 1.14": STARS[:2],
        "1 < period <= 2": STARS[1:3],
        "coherence_is_limit = no": STARS[::2],
        "unreviewed": STARS,
        "accepted": [],
    }
    results = apply_filters(tab.open(plain_report), expected)
    assert {text: ids for text, (ids, _) in results.items()} == expected
    assert all(" rows, where " in message for _, message in results.values())


def test_a_filter_that_is_not_understood_names_the_word(tab, plain_report):
    expected = {
        "perod > 1": "There is no column “perod”. Did you mean period?",
        "x > 1": "There is no column “x”.",
        "class = rrab, rrx": "“rrx” is not a column, a class or text in any row. Did you mean rrc?",
        "class != rrx": "No row has class “rrx”. Did you mean rrc?",
        "rrab having period > 1": "“having” is not a column, a class or text in any row.",
        "period > 0,5": "period needs a number, as in period > 0.5; “0,5” is not one.",
        "period > 1, 2": "“2” is not compared with a column. Put it in quotes to look for that text.",
        "significant": "“significant” is not understood: this catalogue has no test of significance.",
    }
    results = apply_filters(tab.open(plain_report), expected)
    assert results == {text: [[], message] for text, message in expected.items()}


def test_significant_means_a_low_q_value_in_the_filter_and_the_histogram(tab, periodicity_report):
    page = tab.open(periodicity_report)
    caption = page.locator("figure:has-text('Period histogram') p")
    assert caption.text_content() == "The significant periods (q ≤ 0.05). 2 objects."
    results = apply_filters(page, ["significant", "q <= 0.05", "p < 0.01", "not significant"])
    assert [ids for ids, _ in results.values()] == [STARS[:2], STARS[:2], STARS[:2], STARS[2:6]]
    assert caption.text_content() == "No object shown has a significant period (q ≤ 0.05)."


def test_classes_are_chosen_by_click_and_the_view_survives_back_and_reload(tab, plain_report):
    page = tab.open(plain_report)
    assert (
        page.evaluate("new Set([...Array(20).keys()].map((n) => JSON.stringify(getMarkerStyle(n)))).size")
        == 20
    )
    page.click("#classes [value=rrc]")
    page.click("#classes [value=rrab]")
    assert list_ids(page) == RRAB
    page.click("#classes [value=rrc]", modifiers=["Shift"])
    assert len(list_ids(page)) == 8
    page.click("#classes >> text=All")
    assert [">" in row for row in page.locator("#table tbody tr").all_inner_texts()] == [False, True] * 6
    page.fill("#filter", "period >5")
    page.click("#table tbody tr")
    page.evaluate("history.back()")
    page.wait_for_selector("#object", state="hidden")
    page.reload()
    assert (page.input_value("#filter"), list_ids(page)) == ("period >5", STARS[8:])


def test_a_blind_survey_leads_with_sample_classes_and_marks_values_at_a_bound(tab, survey_report):
    page = tab.open(survey_report)
    assert page.locator("#table th").all_text_contents()[2:4] == ["sample_class", "sample_probability"]
    assert page.locator("#classes :is([value=rrab], [value=constant])").all_text_contents() == [
        "constant 1 (87%)",
        "rrab 1 (87%)",
    ]
    # Of the four stars with no period, only the cataclysmic variable might have had one.
    assert "11 with warnings" in page.text_content("header")
    assert page.text_content("td[data-name=warnings] >> nth=0") == ""
    page.select_option("#add-column", "quasar_tau")
    coherence, tau = (
        page.locator(f"td[data-name={name}]").all_text_contents() for name in ("coherence", "quasar_tau")
    )
    assert coherence[1:4] == ["(1000000 at bound)", "559600", ">\xa0559600"]
    assert tau[1:4] == ["(758.9)", "<\xa0900", ">\xa0120"]
    page.select_option("#order", "Oddest first")
    assert list_ids(page)[:2] == ["OGLE-LMC-RRLYR-00007", "OGLE-LMC-RRLYR-00013"]
    page.select_option("#order", "Most informative first")
    page.click("#start-review")
    assert page.text_content("#name") == "OGLE-LMC-RRLYR-00005"


def test_a_selection_is_stated_and_imports_only_its_own_surveys_ids(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_ROW_COUNT", 6)
    monkeypatch.setattr(curve_sample, "MAX_CURVES", 4)
    ids = [f"δ-{n}" for n in range(30)]
    page = tab.open(write_test_report(tmp_path, create_curves(ids)))
    assert "selection of 6" in page.inner_text("#selection")
    assert "for 4 of 30 objects" in page.inner_text("#selection")
    for name, file_ids in (("foreign", range(500)), ("labels", ids)):
        rows = "".join(f"{object_id},rrab,accept\n" for object_id in file_ids)
        (tmp_path / f"{name}.csv").write_text(f"id,label,decision\n{rows}", "utf-8")
    page.set_input_files("#import-files", [tmp_path / "foreign.csv", tmp_path / "labels.csv"])
    page.wait_for_selector("#review-summary >> text=Imported 30; left out 500 ids")
    page.click("tr.no-curve")
    assert "starbeat plot" in page.inner_text("#remarks")
