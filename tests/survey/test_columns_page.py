from pathlib import Path

from starbeat.stages.manual import render_columns_page


def test_the_page_of_columns_is_current():
    page = (Path(__file__).parents[2] / "docs/columns.md").read_text()
    assert page == render_columns_page(), "run: python -m starbeat.stages.manual > docs/columns.md"
