import pandas as pd
import pytest

from starbeat import InputError
from starbeat.readers.labels import read_labels


def write_labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    return tmp_path / "labels.csv"


def test_rejected_rows_are_left_out_or_renamed(tmp_path):
    path = write_labels(tmp_path, "id,label,decision\n007,rrab,accept\nb,rrc,Reject\n'=c,mira,relabel\nd,,\n")
    assert read_labels(path) == {"007": "rrab", "=c": "mira"}
    assert read_labels(path, rejected_as="other") == {"007": "rrab", "b": "other", "=c": "mira"}


def test_spreadsheets_tables_and_mappings_agree(tmp_path):
    expected = {"1": "type2", "2": "classical"}
    assert read_labels(write_labels(tmp_path, "\ufeffID;Class\r\n1; type2\r\n2;classical\r\n")) == expected
    assert read_labels(pd.DataFrame({"id": [1, 2, 3], "class": ["type2", "classical", None]})) == expected
    assert read_labels(write_labels(tmp_path, "Class list,\n,\nid,class\n1,type2\n2,classical\n")) == expected
    assert read_labels({1: "type2", 2: "classical"}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,class\na,x\na,y\n", "both 'x' and 'y'"),
        ("id,period\na,1\n", "named label or class"),
        ("id,label,decision\na,x,maybe\n", "accept, reject, relabel"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"labels\.csv.*{message}"):
        read_labels(write_labels(tmp_path, text))
