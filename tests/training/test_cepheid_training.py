import numpy as np
import pytest
from cepheid_curves import as_table, draw_times, evaluate_signal, make_curve
from inputs import run_cli

import starbeat as sb
from starbeat.learning.network import compute_logits, initialize_weights
from starbeat.simulation import inject_source
from starbeat.training.cepheids.infrared import KsTransform
from starbeat.training.cepheids.network import ARCHITECTURES
from starbeat.training.cepheids.templates import Template

KINDS = ("classical", "type2", "binary")


def make_labelled_curves(count, start=0, band="V"):
    return [
        make_curve(kind, seed, period=6 + seed % 7 * 1.37, id=f"{kind}-{seed}", band=band)
        for kind in KINDS
        for seed in range(start, start + count)
    ]


def test_training_makes_a_model_that_the_search_uses(tmp_path, capsys):
    pytest.importorskip("optax")
    stars = make_labelled_curves(8)
    as_table(stars).to_csv(tmp_path / "curves.csv", index=False)
    as_table([make_curve("constant", n, id=str(n), band="V", mean=12 + n / 5) for n in range(20)]).to_parquet(
        tmp_path / "quiet"
    )
    rows = [f"{c.id},classical,reject" if "binary" in c.id else f"{c.id},{c.id[:-2]},accept" for c in stars]
    (tmp_path / "labels.csv").write_text("\n".join(["id,label,decision", *rows, "absent,type2,accept"]))
    command = ["train", tmp_path / "curves.csv", "--task", "cepheids", "--labels", tmp_path / "labels.csv"]
    command += ["-o", tmp_path / "v.npz", "--noise", tmp_path / "quiet", "--architectures", "quality"]
    command += ["--folds", 2, "--examples", 1500, "--epochs", 25, "--members", 1]
    assert run_cli(*command) == 0
    printed = capsys.readouterr()
    assert "classical 8, type2 8, other 8" in printed.out
    assert "false alarms" in printed.out
    assert "1 of 25 labels have no usable curve" in printed.err
    assert {path.name for path in tmp_path.glob("*.png")} == {"v-learning.png", "v-mismatch.png"}
    classes = sb.find_cepheids(make_labelled_curves(5, start=50), model=tmp_path / "v.npz")["class"]
    assert np.mean(classes == np.repeat(["classical", "type2", "other"], 5)) > 0.9
    assert run_cli(*command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_labels_that_cannot_train_are_explained():
    pytest.importorskip("optax")
    stars = make_labelled_curves(1)
    for labels, options, message in [
        ({"x": "type2"}, {}, "no light curve has a label"),
        ({"binary-0": "ECL"}, {}, "5 or more stars labelled classical or type2"),
        ({}, {"architectures": "big"}, "some of paper"),
        ({"binary-0": "ECL"}, {"band": "R"}, "the bands are V"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            sb.train(stars, labels, task="cepheids", **options)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_runs(name):
    architecture = ARCHITECTURES[name]
    weights = initialize_weights(architecture, np.random.default_rng(0))
    assert compute_logits(
        architecture, weights, np.ones((2, 38, architecture.channels)), np.ones((2, architecture.features))
    ).shape == (
        2,
        architecture.classes,
    )
    assert (architecture.n_parameters == 4179) == (name == "paper")


def test_an_injected_template_reproduces_its_star():
    rng, host = np.random.default_rng(0), make_curve("constant", 5, error=0.002, size=200, mean=15)
    injected = inject_source(
        Template.from_curve(make_curve("classical", error=0.003)).to_source(rng), host, rng
    )
    fit, time = sb.find_period(injected).fourier, draw_times(rng, 2000)
    assert (fit.period, fit.mean) == pytest.approx((5.3, 15), rel=1e-3)
    assert fit.amplitude == pytest.approx(np.ptp(evaluate_signal("classical", time)), abs=0.01)
    assert fit.phi21 == pytest.approx(5.8, abs=0.1)


def test_the_transformation_to_ks_recovers_an_injected_one():
    rng, base = np.random.default_rng(0), Template.from_curve(make_curve("classical", error=0.002))
    optical, change = base.harmonics[:3], np.exp([0, -0.2 + 0.8j, -0.4 + 1.6j])
    pairs = [(base.scale_amplitude(a), a * 0.11) for a in np.linspace(0.8, 3, 9)]
    transform = KsTransform.fit([(period, optical, optical * change) for period in (4, 20)], pairs)
    results = np.array([transform(base, rng).harmonics[:2] / optical[:2] for _ in range(300)])
    assert np.median(np.angle(results[:, 1])) == pytest.approx(1.25 * 0.8, abs=0.05)
    assert np.median(np.abs(results[:, 0])) == pytest.approx(0.5, abs=0.06)


def test_the_mismatch_test_shows_recall_falling_with_brightness():
    stars = [make_curve(kind) for kind in KINDS]
    quiet = [
        make_curve("constant", n, id=str(n), mean=12 + n % 2 * 4, error=0.01 + n % 2 * 0.2) for n in range(20)
    ]
    trials = sb.mismatch_test(stars, {kind: kind for kind in KINDS}, quiet, size=240)
    assert trials.scores(faintest=14).recall.min() > 0.9
    assert trials.scores(brightest=14).recall[0] < 0.4
    assert len(trials.plot([11, 14, 17]).axes) == 2
