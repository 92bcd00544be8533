import csv
import io
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inputs import run_cli

import starbeat as sb
from starbeat.learning.inference import load_network
from starbeat.survey import similarity
from starbeat.survey.example import simulate_example_survey

KINDS = ("rrab", "eclipsing", "quasar", "constant")
CURVES = [
    c.take(slice(None, None, 3)) for c in simulate_example_survey() if c.id[:-3] in KINDS and c.id[-2:] < "05"
]
OPTIONS = {"only": "classify", "report": False}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    sb.run([*CURVES, CURVES[0].take(slice(3))._replace(id="short")], directory, embeddings=True, **OPTIONS)
    return directory


def test_the_file_has_each_stars_embedding_and_names_the_network(output_directory):
    table = pq.read_table(output_directory / "embeddings.parquet")
    assert table.column_names == ["id", "embedding"] and table["id"].to_pylist() == [c.id for c in CURVES]
    assert table["embedding"].type.value_type == pa.float32()
    assert table["embedding"][3].as_py() == sb.analyse(CURVES[3]).embedding.tolist()
    assert load_network().metadata["id"].encode() in table.schema.metadata[b"starbeat"]


def test_similar_lists_the_nearest_objects(output_directory, capsys, monkeypatch):
    monkeypatch.setattr(similarity, "_BATCH_ROWS", 5)
    table = pq.read_table(output_directory / "embeddings.parquet").to_pydict()
    ids, embeddings = np.array(table["id"]), np.array(table["embedding"])
    distances = np.linalg.norm(embeddings - embeddings[ids == "rrab-02"], axis=1)
    assert run_cli("similar", output_directory, "rrab-02", "--count", 6) == 0
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["id", "distance", "class", "period"]
    assert [row[0] for row in rows] == ids[distances.argsort()[1:7]].tolist()
    assert [float(row[1]) for row in rows] == pytest.approx(np.sort(distances)[1:7], abs=1e-5)
    assert [row[2] for row in rows[:3]] == ["rrab"] * 3
    assert len(sb.similar(output_directory, "rrab-02", count=99)) == len(CURVES) - 1


def test_an_update_keeps_the_embeddings(output_directory, tmp_path):
    sb.run(CURVES[:2], tmp_path, embeddings=True, **OPTIONS)
    assert (
        sb.run(CURVES[:3], tmp_path, embeddings=True, update=True, **OPTIONS).meta["summary"]["n_reused"] == 2
    )
    expected = pq.read_table(output_directory / "embeddings.parquet")[:3]
    assert pq.read_table(tmp_path / "embeddings.parquet").to_pydict() == expected.to_pydict()


def test_unusable_queries_are_explained(output_directory, tmp_path):
    with pytest.raises(sb.InputError, match="no object with the id 'short'"):
        sb.similar(output_directory, "short")
    with pytest.raises(sb.InputError, match=r"count must be .* got 0"):
        sb.similar(output_directory, "rrab-01", count=0)
    sb.run(CURVES[:1], tmp_path / "plain", **OPTIONS)
    with pytest.raises(sb.InputError, match="--embeddings"):
        sb.similar(tmp_path / "plain", CURVES[0].id)
    sb.run(CURVES[:1], tmp_path / "other", embeddings=True, **OPTIONS)
    assert len(sb.similar(tmp_path / "other", CURVES[0].id)) == 0
    shutil.copy(output_directory / "embeddings.parquet", tmp_path / "other")
    with pytest.raises(sb.InputError, match="from another run"):
        sb.similar(tmp_path / "other", CURVES[0].id)
