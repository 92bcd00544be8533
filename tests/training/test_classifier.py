from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from inputs import run_cli, write_csv

import starbeat as sb
from starbeat.learning.inference import load_network
from starbeat.periods import ranking
from starbeat.survey.example import draw_seasonal_times, simulate_example_survey
from starbeat.training.classes.labels import build_label_scheme, normalize_labels
from starbeat.training.tasks import get_figure_paths

QUICK_OPTIONS = {"folds": 2, "examples": 100, "members": 1, "epochs": 20}
SURVEY = {curve.id: curve.take(slice(None, None, 4)) for curve in simulate_example_survey(seed=2)}


def simulate_square_waves(count, seed):
    rng, curves = np.random.default_rng(seed), []
    for index in range(count):
        time = draw_seasonal_times(rng)[::4]
        signal = rng.uniform(0.3, 1) * (time / rng.uniform(0.5, 3) % 1 < rng.uniform(0.4, 0.6))
        curves.append(sb.LightCurve(time, rng.normal(15 + signal, 0.02), 0.02, id=f"square-{seed}-{index}"))
    return curves


def select_curves(kinds, numbers):
    return [SURVEY[f"{kind}-{number:02}"] for kind in kinds for number in numbers]


@pytest.fixture(scope="module")
def square_training(tmp_path_factory):
    curves, path = simulate_square_waves(10, 0), tmp_path_factory.mktemp("model") / "square.npz"
    return sb.train(curves, {curve.id: "square" for curve in curves}, path, **QUICK_OPTIONS), path


def test_ten_stars_add_a_class_and_the_shipped_classes_are_kept(square_training):
    training, path = square_training
    assert training.scores.recall[0] >= 0.8
    assert training.taken["square"]["all"] < 0.01
    assert "square would take" in repr(training) and get_figure_paths(path)[0].exists()
    others = select_curves(("rrab", "eclipsing", "quasar", "constant", "cepheid"), (1, 2, 3))
    catalog = sb.run([*simulate_square_waves(8, 1), *others], model=path, only="classify")
    assert (catalog["class"][:8] == "square").sum() >= 6
    assert (catalog["class"][8:] == [sb.classify(curve).label for curve in others]).sum() >= 14
    assert (catalog["class"][8:] != "square").all()
    assert sum(training.model.metadata["class_priors"].values()) == pytest.approx(1)


def test_a_model_survives_a_retrained_network(square_training, monkeypatch):
    path, network = square_training[1], load_network()
    curves = [*simulate_square_waves(2, 2), SURVEY["rrab-01"]]
    expected = [sb.classify(curve, model=path).probabilities for curve in curves]
    embedding, rng = sb.analyse(curves[0]).embedding, np.random.default_rng(0)
    members = tuple(
        {name: value * rng.normal(1, 0.2, value.shape).astype(value.dtype) for name, value in member.items()}
        for member in network.members
    )
    arrays = {**network.arrays, "projection": network.arrays["projection"][:, ::-1]}
    retrained = replace(network, members=members, arrays=arrays, metadata={**network.metadata, "id": "new"})
    monkeypatch.setattr(ranking, "load_network", lambda: retrained)
    assert not np.allclose(sb.analyse(curves[0]).embedding, embedding, atol=0.05)
    assert sb.load_model(path).metadata["network"] == network.metadata["id"]
    for curve, probabilities in zip(curves, expected, strict=True):
        assert sb.classify(curve, model=path).probabilities == pytest.approx(probabilities, abs=1e-5)


def test_replaced_classes_work_on_other_stars(tmp_path, capsys):
    names = {"rrab": "fast", "rrc": "fast", "mira": "slow", "quasar": "slow", "cepheid": "unknown"}
    curves, model = select_curves(names, range(1, 5)), tmp_path / "model.npz"
    pd.concat(
        pd.DataFrame({"id": c.id, "time": c.time, "mag": c.value, "magerr": c.error}) for c in curves
    ).to_parquet(tmp_path / "curves.parquet")
    ids = [curve.id for curve in curves]
    labels = write_csv(tmp_path / "labels.csv", {"id": ids, "label": [names[id[:-3]] for id in ids]})
    options = [item for name, value in QUICK_OPTIONS.items() for item in (f"--{name}", value)]
    options += ["--labels", labels, "--replace-classes", "--workers", 1, "--seed", 1]
    assert run_cli("train", tmp_path / "curves.parquet", *options, "-o", model) == 0
    assert "precision" in capsys.readouterr().out
    scores = sb.load_model(model).metadata["cross_validation"]
    assert sum(scores["confusion"][scores["classes"].index("unknown")]) == 4
    catalog = sb.run(select_curves([*names, "constant"], (5, 6, 7)), model=model, only="classify").to_pandas()
    assert list(catalog.filter(regex="^p_")) == ["p_fast", "p_slow", "p_unknown"]
    assert (catalog["class"] == [names.get(id[:-3], "unknown") for id in catalog.id]).mean() > 0.8


def test_context_separates_classes_that_the_curves_cannot(tmp_path):
    curves = simulate_square_waves(30, 3)
    ids, is_red = [curve.id for curve in curves], np.arange(30) % 2 == 0
    colors = [*(is_red + np.random.default_rng(0).normal(0, 0.1, 30))[:-1], ""]
    context = write_csv(tmp_path / "context.csv", {"id": ids, "note": ["type2"] * 30, "color": colors})
    labels = dict(zip(ids[:24], np.where(is_red, "red", "blue").tolist(), strict=False))
    training = sb.train(curves, labels, tmp_path / "model.npz", context=context, **QUICK_OPTIONS)
    assert training.model.metadata["context_columns"] == ["color"]
    assert training.scores.precision[:2].min() > 0.9
    options = {"model": tmp_path / "model.npz", "only": "classify"}
    catalog = sb.run(curves[24:], tmp_path / "out", context=context, report=False, **options)
    assert catalog["class"][:5].tolist() == ["red", "blue", "red", "blue", "red"]

    arrays = {name: array for name, array in training.model.arrays.items() if not name.startswith("context.")}
    plain = replace(
        training.model, arrays=arrays, metadata={**training.model.metadata, "context_columns": []}
    )
    assert catalog["p_red"][5] == sb.classify(curves[29], model=plain).probabilities["red"]

    write_csv(context, {"id": ids, "color": [*colors[:-1], 1.0]})
    updated = sb.run(curves[24:], tmp_path / "out", context=context, report=False, update=True, **options)
    assert updated.meta["summary"]["n_reused"] == 5 and updated["class"][5] == "red"

    with pytest.raises(sb.InputError, match="context columns color; give --context"):
        sb.run(curves[:1], **options)
    with pytest.raises(sb.InputError, match="context columns color; give --context"):
        sb.classify(curves[0], model=training.model)
    with pytest.raises(sb.InputError, match="lacks the numeric columns color"):
        sb.run(curves[:1], context=write_csv(tmp_path / "other.csv", {"id": ["a"], "g": [1]}), **options)
    with pytest.raises(sb.InputError, match="only with a --model that was trained with --context"):
        sb.run(curves[:1], context=context)


def test_a_label_agrees_with_its_finer_outputs():
    labels = list(
        normalize_labels(
            {"a": "Cepheid", "b": "RRab", "c": "quasar", "d": "blazar"}, replaces_classes=False
        ).values()
    )
    scheme = build_label_scheme(labels, replaces_classes=False, fold_count=2)
    assert [np.array(scheme.outputs)[row].tolist() for row in scheme.match_outputs(labels)] == [
        ["cepheid_f", "cepheid_overtone", "cepheid_multimode", "anomalous_cepheid"],
        ["rrab", "blazhko"],
        ["quasar"],
        ["blazar"],
    ]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ({"elsewhere": "fast"}, {}, "make them agree"),
        ({"rrab-01": "fast", "rrab-02": "rrab"}, {}, "at least 10 measurable stars, but 'fast' has 1"),
        ({"rrab-01": "fast", "rrab-02": "Fast"}, {}, "differ only in case"),
        ({"rrab-01": "rrab"}, {"replace_classes": True}, "needs two classes or more"),
        ({"rrab-01": "rrab"}, {"replace_classes": True, "task": "cepheids"}, "is for classify"),
    ],
)
def test_unusable_labels_are_explained(labels, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.train(select_curves(["rrab"], (1, 2)), labels, **options)
