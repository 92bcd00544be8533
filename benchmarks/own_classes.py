"""Teaching the classifier, the anomaly score and the embedding, scored on the test partition.

    python benchmarks/own_classes.py [PART ...]

The parts are new_classes, forest, surveys, context, anomalies, neighbors and query.

Examples are cached in $STARBEAT_CACHE (default .cache/examples). The networks that lack a family or a survey
are read from $STARBEAT_NETWORKS (default .cache/networks), and trained if they are missing there.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

from common import DATA, main, show

# isort: split
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import f1_score, roc_auc_score

import starbeat as sb
from starbeat.learning.classifier import choose_class
from starbeat.learning.head import unpack_head
from starbeat.learning.inference import load_network
from starbeat.learning.labels import UNKNOWN, get_family
from starbeat.learning.neighbors import find_neighbors
from starbeat.learning.novelty import compute_anomaly_scores
from starbeat.survey.example import simulate_example_survey
from starbeat.survey.merge_chunks import _write_parquet
from starbeat.training.classes.examples import Examples
from starbeat.training.classes.labels import build_label_scheme
from starbeat.training.classes.task import build_training_set, fit_classifier
from starbeat.training.datasets import SURVEY_DATASETS, load_dataset
from starbeat.training.options import TrainOptions
from starbeat.training.ranker.calibration import compute_representations, predict_rows
from starbeat.training.ranker.examples import DATASETS, cache_shard
from starbeat.training.ranker.shipped import build_examples, train_network
from starbeat.training.ranker.targets import load_examples

CACHE_DIRECTORY = Path(os.environ.get("STARBEAT_CACHE", ".cache/examples"))
NETWORK_DIRECTORY = Path(os.environ.get("STARBEAT_NETWORKS", ".cache/networks"))
STEP_COUNT = int(os.environ.get("STARBEAT_STEPS", "1500"))
FAMILIES, SURVEYS = ("cataclysmic", "type2_cepheid", "transient"), ("ZTF", "Catalina")
NEW_CLASS, CONTEXT_COLUMNS = "new_class", ("bp_rp", "abs_g")
OPTIONS = TrainOptions(workers=1)


@cache
def load_table():
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    return load_examples([cache_shard(DATA, CACHE_DIRECTORY, f"real-{dataset}") for dataset in DATASETS])


@cache
def load_stars():
    """Return the real stars that are of a known family, indexed by their rows in the table."""
    table = load_table()
    stars = pd.DataFrame({name: getattr(table, name) for name in ("id", "dataset", "label", "partition")})
    surveys = {dataset: survey for survey, datasets in SURVEY_DATASETS.items() for dataset in datasets}
    stars = stars.assign(family=stars.label.map(get_family), survey=stars.dataset.map(surveys))
    return stars[~stars.label.isin(["", "other"])]


@cache
def load_curves(dataset):
    return {star.curve.id: star for star in load_dataset(DATA, dataset)}


def get_labelled_stars(stars):
    return [load_curves(star.dataset)[star.id] for star in stars.itertuples()]


def load_network_without(name):
    path = NETWORK_DIRECTORY / f"without_{name.lower()}.npz"
    if not path.exists():
        NETWORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
        train_network(
            build_examples(DATA, CACHE_DIRECTORY),
            step_count=STEP_COUNT,
            excluded_datasets=SURVEY_DATASETS.get(name, ()),
            excluded_families=[name],
        ).save(path)
    return load_network(path)


def select_stars(query):
    return load_stars().query(query)


def predict_stars(network, stars):
    """Return the probabilities and the representations of ``stars``."""
    outputs = predict_rows(network, load_table(), stars.index.to_numpy())
    return outputs.joint.sum(axis=1), compute_representations(network, outputs)


def classify_stars(network, predictions, model=None, context=None):
    probabilities, representation = predictions
    outputs = unpack_head(model).predict(probabilities, representation, context) if model else probabilities
    isolation = network.measure_isolation(representation)
    is_unlike = (
        unpack_head(model).is_unlike_training(representation, isolation)
        if model
        else network.is_unlike_training(isolation)
    )
    rows = zip(outputs, is_unlike, strict=True)
    return np.array([choose_class(model or network, *row).label for row in rows], object)


def measure_examples(network, stars, labels):
    """Return the training set, and the stars and labels that are in it."""
    curves = [star.curve for star in get_labelled_stars(stars)]
    data, indices = build_training_set(network, curves, labels, OPTIONS, lambda line: None)
    return data, stars.iloc[indices], [labels[index] for index in indices]


def compute_family_f1(stars, classes):
    """Return the mean F1 of the families with at least ten stars. `unknown` counts as wrong."""
    counts = stars.family.value_counts()
    families = [get_family(name) for name in classes]
    return f1_score(stars.family, families, labels=counts.index[counts >= 10], average="macro")


def format_error_reduction(before, after):
    return f"{before:.3f}; {after:.3f}; {(after - before) / (1 - before):.0%}"


def select_examples(family):
    return select_stars(f"partition == 'train' and family == '{family}'").sample(30, random_state=0)


@cache
def train_new_class(family):
    """Return the test stars' classes without and with 30 examples of a family that the network lacks."""
    network = load_network_without(family)
    data, _, labels = measure_examples(network, select_examples(family), [NEW_CLASS] * 30)
    model = fit_classifier(data, labels, OPTIONS, {}).model
    stars = select_stars("partition == 'test'")
    predictions = predict_stars(network, stars)
    return stars.assign(
        before=classify_stars(network, predictions), after=classify_stars(network, predictions, model)
    )


def measure_new_classes():
    for family in FAMILIES:
        stars = train_new_class(family)
        is_member, is_taken = stars.family == family, stars.after == NEW_CLASS
        rates = f"{is_member[is_taken].mean():.2f}; {is_taken[is_member].mean():.2f}"
        title = f"{family} from 30 labels ({is_member.sum()} of {len(stars):,})"
        show(f"{title}: F1", f"{f1_score(is_member, is_taken):.3f}", ">= 0.75")
        show("  precision; recall", rates)
        show("  constant stars taken", f"{is_taken[stars.family == 'constant'].mean():.1%}", "< 1%")
        is_kept = (stars.before == stars.after)[~is_member]
        show("  other stars that keep their class", f"{is_kept.mean():.1%}", ">= 97%")


def measure_forest():
    """The forest gets the same 30 stars, and 70 of each other family. Both are scored on the same subset."""
    from baseline import baseline_features, forest

    @cache
    def compute_features(dataset, id):
        return baseline_features(load_curves(dataset)[id].curve)

    def tabulate_features(stars):
        return list(map(compute_features, stars.dataset, stars.id, strict=True))

    background = (
        select_stars("partition == 'train'").sample(frac=1, random_state=0).groupby("family").head(70)
    )
    for family in FAMILIES:
        training = pd.concat([select_examples(family), background[background.family != family]])
        model, stars = forest(tabulate_features(training), training.family), train_new_class(family)
        stars = stars[(stars.family == family) | (np.arange(len(stars)) % 6 == 0)]
        predictions = stars.after == NEW_CLASS, model.predict(tabulate_features(stars)) == family
        weight = np.where(stars.family == family, 1, 6)
        scores = (f1_score(stars.family == family, values, sample_weight=weight) for values in predictions)
        show(f"{family}: F1 of starbeat; of the forest", "; ".join(f"{score:.3f}" for score in scores))


@cache
def measure_survey_examples(survey):
    examples = select_stars(f"partition == 'train' and survey == '{survey}'").sample(200, random_state=0)
    return measure_examples(load_network_without(survey), examples, examples.label.tolist())


def measure_surveys():
    for survey in SURVEYS:
        network, (data, _, labels) = load_network_without(survey), measure_survey_examples(survey)
        model = fit_classifier(data, labels, OPTIONS, {}).model
        stars = select_stars(f"partition == 'test' and survey == '{survey}'")
        predictions = predict_stars(network, stars)
        scores = [compute_family_f1(stars, classify_stars(network, predictions, m)) for m in (None, model)]
        title = f"{survey} left out: family F1; with 200 labels; error removed"
        show(title, format_error_reduction(*scores), ">= 33%")
        is_unlike = network.is_unlike_training(network.measure_isolation(predictions[1]))
        show(f"  without labels, {UNKNOWN} because unlike the training set", f"{np.mean(is_unlike):.1%}")


def read_context(stars):
    return pd.DataFrame([star.truth for star in get_labelled_stars(stars)])[list(CONTEXT_COLUMNS)]


def build_context_examples():
    """Return 1,800 stars of ztf_chen from their cached features, without degraded copies."""
    data = measure_survey_examples("ZTF")[0]
    examples = select_stars("partition == 'train' and dataset == 'ztf_chen'").sample(1800, random_state=0)
    labels = examples.label.tolist()
    scheme = build_label_scheme(labels, replaces_classes=False, fold_count=OPTIONS.folds)
    stars = Examples(*predict_stars(data.network, examples), np.arange(len(labels)))
    data = replace(
        data, scheme=scheme, allowed=scheme.match_outputs(labels), stars=stars, copies=stars.take([])
    )
    return data, examples, labels


def measure_context():
    network, (data, examples, labels) = load_network_without("ZTF"), build_context_examples()
    columns = {name: values.to_numpy(float) for name, values in read_context(examples).items()}
    model = fit_classifier(data, labels, OPTIONS, columns).model
    stars = select_stars("partition == 'test' and dataset == 'ztf_chen'")
    predictions, context = predict_stars(network, stars), read_context(stars).to_numpy(float)
    # The head of a model with context is the one that the same labels give without it.
    plain, informed, blank = (
        classify_stars(network, predictions, model, values) for values in (None, context, context * np.nan)
    )
    scores = [compute_family_f1(stars, classes) for classes in (plain, informed)]
    show(
        "ztf_chen, 1,800 labels: family F1; with context; error removed",
        format_error_reduction(*scores),
        ">= 15%",
    )
    show("  stars that change class if both values are missing", f"{(plain != blank).mean():.1%}", "0%")
    is_incomplete = np.isnan(context).any(axis=1)
    scores = [
        compute_family_f1(stars[is_incomplete], classes[is_incomplete]) for classes in (plain, informed)
    ]
    show(f"  the {is_incomplete.sum()} stars that lack a value", format_error_reduction(*scores), ">= 0%")


def score_anomalies(network, stars):
    probabilities, representation = predict_stars(network, stars)
    return compute_anomaly_scores(network.arrays, probabilities, network.measure_isolation(representation))


def count_odd_field_stars(field_scores, other_scores):
    """Return the mean number of field stars among the 20 oddest, over mixes in which they are 95%."""
    rng, count = np.random.default_rng(0), round(len(field_scores) / 19)
    mixes = (np.append(field_scores, rng.choice(other_scores, count, replace=False)) for _ in range(200))
    return np.mean([(np.argsort(-mix)[:20] < len(field_scores)).sum() for mix in mixes])


def measure_anomalies():
    stars = select_stars("partition == 'test'")
    is_field = stars.family == "constant"
    for family in FAMILIES:
        network = load_network_without(family)
        scores, is_member = (
            score_anomalies(network, stars),
            stars.family == family,
        )
        show(f"{family} left out: AUC of anomaly_score", f"{roc_auc_score(is_member, scores):.3f}", ">= 0.85")
        count = count_odd_field_stars(scores[is_field], scores[is_member])
        show(f"  field stars among the 20 oddest, of {is_field.sum()} and 5% of it", f"{count:.1f}", "<= 10")
    scores = score_anomalies(load_network(), stars)
    count = count_odd_field_stars(scores[is_field], scores[~is_field])
    show("Shipped: field stars among the 20 oddest, with 5% of ordinary variables", f"{count:.1f}", "<= 10")
    show("  stars above 0.5; 0.9; 0.99", "; ".join(f"{(scores > x).mean():.1%}" for x in (0.5, 0.9, 0.99)))


def measure_neighbors():
    stars = select_stars("partition == 'test'").drop_duplicates("id")
    embeddings = predict_stars(load_network(), stars)[1][:, : load_network().embedding_size]
    neighbors = find_neighbors(embeddings, embeddings, 11)[0][:, 1:]
    for name, target in (("family", ">= 90%"), ("survey", "less")):
        codes = stars[name].factorize()[0]
        share, chance = (
            (codes[neighbors] == codes[:, None]).mean(),
            (np.bincount(codes) ** 2).sum() / len(codes) ** 2,
        )
        show(f"Ten nearest neighbours of the same {name}; by chance", f"{share:.1%}; {chance:.1%}", target)


def measure_query(row_count=1_000_000):
    """The files of a small run are rewritten with a million rows, by the run's own writer."""
    ids = pa.array([f"star-{index}" for index in range(row_count)])
    embeddings = np.random.default_rng(0).standard_normal(
        (row_count, load_network().embedding_size), np.float32
    )
    with tempfile.TemporaryDirectory() as directory:
        sb.run(simulate_example_survey()[0], directory, only="classify", embeddings=True, report=False)
        for name in ("catalog.parquet", "embeddings.parquet"):
            path = Path(directory, name)
            table = pq.read_table(path)
            rows = table.take(np.zeros(row_count, int)).set_column(0, table.field(0), ids)
            if "embedding" in table.column_names:
                field = table.field("embedding")
                rows = rows.set_column(
                    1, field, pa.FixedSizeListArray.from_arrays(embeddings.ravel(), type=field.type)
                )
            _write_parquet(path, table.schema, rows.to_batches(2**16))
        command = [sys.executable, "-m", "starbeat", "similar", directory, "star-777777"]
        for name, run_query in (
            ("in memory", lambda: find_neighbors(embeddings, embeddings[:1], 10)),
            ("sb.similar", lambda: sb.similar(directory, "star-777777")),
            (
                "starbeat similar, with start-up",
                lambda: subprocess.run(command, check=True, capture_output=True),
            ),
        ):
            started = time.perf_counter()
            run_query()
            show(
                f"A query of {row_count:,} embeddings: {name}",
                f"{time.perf_counter() - started:.2f} s",
                "< 1 s",
            )


if __name__ == "__main__":
    main(
        measure_new_classes, measure_forest, measure_surveys, measure_context, measure_anomalies,
        measure_neighbors, measure_query,
    )  # fmt: skip
