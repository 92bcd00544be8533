"""Everything can be seen and reached in a wide and in a narrow window."""

import pytest
from browsers import get_open_id, list_clipped_elements, send_keys, wait_until


@pytest.mark.parametrize("width", [1280, 420])
def test_nothing_is_off_the_edge_and_each_object_opens_at_its_fold(tab, survey_report, width):
    page = tab.open(survey_report, width=width)
    assert page.locator("#table tbody tr").first.bounding_box()["y"] < (300 if width > 900 else 540)
    page.click("#start-review")
    assert page.evaluate("getElement('object').scrollWidth") <= width
    accept = page.locator("#accept").bounding_box()
    assert accept["y"] + accept["height"] <= 720

    page.click("#every-column summary")
    page.click("#forward")
    assert get_open_id(page).endswith("1")
    for key in ("PageDown", "ArrowDown"):
        page.keyboard.press(key)
        wait_until(page, "getElement('body').scrollTop > 0")
        page.evaluate("new Promise((resolve) => setTimeout(resolve, 150))")
        send_keys(page, "d", "a")
        assert page.evaluate("getElement('body').scrollTop") == 0
    fold = page.locator("#fold").bounding_box()
    assert 0 < fold["y"] < fold["y"] + fold["height"] < accept["y"]

    page.click("#close")
    page.wait_for_selector("td[data-name=decision] >> text=accepted as rrab")
    assert page.locator("#classes button").count() == page.locator("#legend button").count() == 15
    assert list_clipped_elements(page, ".chips button, #table th, #table td") == []
    overflows = page.eval_on_selector_all(
        "html, .scroll", "all => all.map(e => e.scrollWidth - e.clientWidth)"
    )
    assert not any(overflows)
