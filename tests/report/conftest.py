"""Each browser starts once, and each report is written once, for all the tests in this directory."""

import math

import pytest
from browsers import launch_tab
from reports import SPECIAL_IDS, create_curves, write_test_report

SURVEY_CLASSES = (
    *(
        "constant",
        "rrab",
        "rrc",
        "rrd",
        "cepheid_f",
        "cepheid_overtone",
        "cepheid_multimode",
        "type2_cepheid",
    ),
    *("anomalous_cepheid", "delta_scuti", "microlensing", "cataclysmic", "eclipsing", "quasar"),
)


# The scope is the package, since Playwright keeps an event loop running that other tests must not inherit.
@pytest.fixture(scope="package", params=["chromium", "firefox"])
def shared_tab(request, tmp_path_factory):
    with launch_tab(request.param, tmp_path_factory.mktemp("downloads")) as tab:
        yield tab


@pytest.fixture
def tab(shared_tab):
    """Any console message, error, alert or request fails the test."""
    shared_tab.faults.clear()
    yield shared_tab
    assert shared_tab.faults == []


@pytest.fixture(scope="package")
def plain_report(tmp_path_factory):
    """Twelve stars: rrab, rrc and constant in turn, with periods of 0.57 d times 1 to 12."""
    return write_test_report(tmp_path_factory.mktemp("plain"), create_curves(f"star-{n}" for n in range(12)))


@pytest.fixture(scope="package")
def special_id_report(tmp_path_factory):
    ids = [*SPECIAL_IDS, *(f"star-{n}" for n in range(17))]
    return write_test_report(tmp_path_factory.mktemp("special"), create_curves(ids))


def create_survey_row(index):
    """Row 0 is a constant star that the curve alone would call an RRab; row 5 is the least certain."""
    label, confidence = SURVEY_CLASSES[index], 0.4 if index == 5 else 0.99 - 0.001 * index
    is_periodic = label not in ("constant", "quasar", "microlensing", "cataclysmic")
    probabilities = {f"p_{name}": confidence if name == label else 0.0007 for name in SURVEY_CLASSES}
    return probabilities | {
        "class": label if index else "rrab",
        "probability": confidence,
        "sample_class": label,
        "sample_probability": confidence,
        "subtype": "double_mode_f_1o",
        "anomaly_score": 0.999 if index == 7 else index / 20,
        "period": 0.5712345678 * (1 + index),
        "period_significant": is_periodic,
        "period_probability": 0.9,
        "amplitude": 0.31234,
        "coherence": 1e6 if index == 1 else 559558.49,
        "coherence_is_limit": index > 2,
        "quasar_tau": 758.9,
        "quasar_tau_low": 120.0 if index == 3 else 0.0,
        "quasar_tau_high": 900.0 if index == 2 else math.nan,
        "flags": ["period_ambiguous", "period_maybe_half"] if is_periodic else ["period_no_signal"],
    }


@pytest.fixture(scope="package")
def survey_report(tmp_path_factory):
    """One star of each of fourteen classes, with the columns of a default run."""
    curves = create_curves(f"OGLE-LMC-RRLYR-{n:05}" for n in range(len(SURVEY_CLASSES)))
    summary = {"sample_classes": {name: {"count": 1, "purity": 0.87} for name in SURVEY_CLASSES}}
    return write_test_report(tmp_path_factory.mktemp("survey"), curves, create_survey_row, summary=summary)
