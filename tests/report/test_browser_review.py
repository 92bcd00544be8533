"""The review, its storage and its files, in real browsers and from file://."""

import csv

import pytest
from browsers import apply_filters, get_open_id, send_keys
from reports import CLASSES, SPECIAL_IDS, create_curves, write_test_report

import starbeat as sb
from starbeat.readers.labels import read_labels
from starbeat.settings import Execution


def test_a_review_survives_a_reload_and_a_rebuild_and_training_reads_it(tab, special_id_report, tmp_path):
    page = tab.open(special_id_report)
    page.click("th button[value=period]")
    page.click("#start-review")
    send_keys(page, *"a" * len(SPECIAL_IDS), "r", "r", "u")
    page.fill("#label", "=rare, star")
    page.keyboard.press("Enter")
    send_keys(page, "2", "0")
    page.fill("#label", " =RARE, Star ")
    page.keyboard.press("Enter")
    send_keys(page, "ArrowRight", "ArrowLeft", "Escape")
    page.wait_for_selector("#object", state="hidden")
    sb.write_report(special_id_report.parent)
    page.reload()
    assert page.text_content("#review-summary") == "13 accepted, 1 rejected, 4 relabelled."
    path = tab.export("labels.csv", tmp_path)
    expected = {object_id: CLASSES[index % 3] for index, object_id in enumerate(SPECIAL_IDS)}
    expected |= dict.fromkeys(["star-1", "star-3", "star-4"], "=rare, star") | {"star-2": "rrc"}
    assert read_labels(path) == expected
    assert read_labels(path, rejected_as="other") == expected | {"star-0": "other"}
    with path.open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "label", "decision"]
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    page.click("#start-review")
    assert get_open_id(page) == "star-5"


def test_accept_keeps_a_changed_period_and_a_typed_class(tab, plain_report, tmp_path):
    page = tab.open(plain_report)
    page.click("#start-review")
    assert page.text_content("#accepted-label") == "Accept rrab"
    page.keyboard.press("h")
    assert page.text_content("#accepted-label") == "Accept rrab, P = 0.285 d"
    page.keyboard.press("a")
    page.fill("#custom-period", "-1")
    page.keyboard.press("Enter")
    send_keys(page, "a")
    assert (get_open_id(page), page.text_content("#decision")) == (
        "star-1",
        "The period must be a positive number of days.",
    )
    page.fill("#custom-period", "3.5")
    page.fill("#label", "blue_large_amplitude")
    # Both events are created first, so that their timestamps do not depend on how long the page takes.
    page.eval_on_selector(
        "#accept", "button => [1, 2].map(() => new MouseEvent('click')).map((e) => button.dispatchEvent(e))"
    )
    assert (get_open_id(page), page.input_value("#label")) == ("star-2", "")
    send_keys(page, "d", "p", "j", "d", "r")
    assert page.text_content("#decision") == "Not kept for star-3: the period 4.56 d. "
    send_keys(page, "h", "d", "a", "d", "a", "u")
    page.reload()
    assert page.is_disabled("#undo")
    send_keys(page, "u", "Escape")
    page.wait_for_selector("#object", state="hidden")
    assert (
        page.text_content("#review-summary") == "2 accepted, 1 rejected, 1 relabelled, 3 periods corrected."
    )
    assert apply_filters(page, ["accepted"])["accepted"][0] == ["star-0", "star-4"]
    assert read_labels(tab.export("labels.csv", tmp_path))["star-1"] == "blue_large_amplitude"
    curves = create_curves(["star-0", "star-1", "star-2"])
    catalog = sb.run(curves, only="period", periods=tab.export("periods.csv", tmp_path))
    assert catalog["period"].tolist() == pytest.approx([0.285, 3.5, 3.42])


def test_import_leaves_out_another_surveys_ids_and_can_be_undone(tab, plain_report, tmp_path):
    page = tab.open(plain_report)
    page.click("#start-review")
    send_keys(page, "a", "Escape")
    page.wait_for_selector("#object", state="hidden")
    (source := tmp_path / "old.csv").write_text(
        "id,label,decision\nstar-0,rrc,relabel\nstar-1,rrab,relabel\nforeign,rrab,accept\n"
    )
    page.set_input_files("#import-files", source)
    page.wait_for_selector("text=Imported 1; left out 1 id not in this catalogue, such as “foreign”; kept 1")
    assert read_labels(tab.export("labels.csv", tmp_path)) == {"star-0": "rrab", "star-1": "rrab"}
    page.click("#undo-import")
    page.reload()
    assert page.text_content("#review-summary") == "1 accepted, 0 rejected, 0 relabelled."


def test_decisions_survive_an_update_but_do_not_pass_to_another_survey(tab, tmp_path):
    page = tab.open(write_test_report(tmp_path, create_curves("abc")))
    page.click("#start-review")
    page.keyboard.press("a")
    for execution, is_kept in ((Execution(update=True), True), (Execution(overwrite=True), False)):
        report = write_test_report(tmp_path, create_curves("abcd", size=130 + is_kept), execution=execution)
        assert tab.open(report, storage="keep").is_visible("#export") == is_kept


def test_without_storage_the_review_warns_and_still_exports(tab, plain_report, tmp_path):
    page = tab.open(plain_report, storage="no-storage")
    page.click("tbody >> text=star-3")
    page.keyboard.press("a")
    assert "not keeping decisions" in page.text_content("#decision")
    page.keyboard.press("Escape")
    assert read_labels(tab.export("labels.csv", tmp_path)) == {"star-3": "rrab"}
