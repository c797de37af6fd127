"""JSON layouts and JSON Lines."""

import json

import numpy as np
import pandas as pd
import pytest

from support.uploads import assert_dataset_equals, get_stored_rows

VALUES = [[1.5, -2], [0.25, 1e5], [3, 0.125]]
NAMES, IDS = ["x", "größe"], ['a "1"', "b\\\n", "😀"]
FRAME = pd.DataFrame(VALUES, columns=NAMES, index=pd.Index(IDS, name="name"))
RECORDS = FRAME.reset_index().to_dict("records")
EMBEDDED = [{"year": 2020, "title": name, "tags": ["t"], "meta": {"k": [1]}, "embedding": row}
            for name, row in zip(IDS, VALUES, strict=True)]


def encode_json_lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


SHAPES = {
    "lists": (json.dumps(VALUES), None, None),
    "indented, with a BOM": ("\ufeff" + json.dumps(VALUES, indent=2), None, None),
    "envelope": (json.dumps({"data": VALUES, "ids": IDS, "columns": NAMES}), NAMES, IDS),
    "bare envelope": (json.dumps({"data": VALUES, "ids": None}), None, None),
    "numbers as ids": (json.dumps({"ids": [7, 8, 2**63], "data": VALUES}), None, [7, 8, 2**63]),
    "pandas split": (FRAME.to_json(orient="split"), NAMES, IDS),
    "pandas records": (FRAME.reset_index().to_json(orient="records"), NAMES, IDS),
    "pandas lines": (FRAME.reset_index().to_json(orient="records", lines=True), NAMES, IDS),
    "keys in any order": (json.dumps([RECORDS[0]] + [dict(reversed(record.items()))
                                                     for record in RECORDS[1:]]), NAMES, IDS),
    "records in an envelope": (json.dumps({"data": RECORDS}), NAMES, IDS),
    "embeddings": (json.dumps(EMBEDDED), None, IDS),
    "lines of lists": (encode_json_lines(VALUES).replace("\n", "\r\n\r\n"), None, None),
    "lines of embeddings": (encode_json_lines(EMBEDDED), None, IDS),
    "lines with the key data": (encode_json_lines({"data": row} for row in VALUES), None, None),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_table(api, shape):
    body, names, ids = SHAPES[shape]
    assert_dataset_equals(api, api.upload_dataset(body), VALUES, ids, columns=names)


@pytest.mark.parametrize("content_type", ["application/json", "application/x-ndjson"])
def test_array_member_excludes_other_features(api, content_type):
    dataset = api.upload_dataset(encode_json_lines(EMBEDDED), content_type)
    assert (dataset["id_column"], dataset["ignored_columns"]) == ("title", ["year", "tags", "meta"])


def test_two_array_members_require_ignore_columns(api):
    body = encode_json_lines({"box": [1, 2, 3, 4], "embedding": row} for row in VALUES)
    api.try_upload(body).expect_problem(400, "box", "embedding", "ignore_columns")
    assert_dataset_equals(api, api.upload_dataset(body, ignore_columns="box"), VALUES)


def test_key_first_seen_in_late_record_is_column(api):
    body = encode_json_lines([{"a": 1}] * 98 + [{"a": 2, "b": 3}, {"a": 2, "b": 4}])
    api.try_upload(body, missing="reject").expect_problem(400, "row 0", '"b"', "missing")
    assert_dataset_equals(api, api.upload_dataset(body), [[1, np.nan]] * 98 + [[2, 3], [2, 4]])


def test_numeric_strings_are_parsed(api):
    body = encode_json_lines({"a": a, "b": b}
                             for a, b in [("5", "\u20ac1,000.5"), (6, "\u20ac2"), ("-7.5", 3)])
    assert_dataset_equals(api, api.upload_dataset(body), [[5, 1000.5], [6, 2], [-7.5, 3]])


def test_envelope_can_contain_labels(api):
    body = {"labels": ["cat", None, 7], "data": VALUES, "ids": IDS}
    dataset = api.upload_dataset(json.dumps(body))
    assert_dataset_equals(api, dataset, VALUES, IDS, label_column="labels", classes=2)
    assert [row["label"] for row in get_stored_rows(api, dataset)] == ["cat", None, "7"]


def test_pandas_json_lines_support_embeddings(api):
    frame = pd.DataFrame({"id": IDS, "kind": list("aba"), "embedding": list(np.array(VALUES))})
    body = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=15)
    assert_dataset_equals(api, api.upload_dataset(body, label_column="kind"), VALUES, IDS,
                          classes=2)


def test_record_with_null_array_can_be_dropped(api):
    body = encode_json_lines([{"v": None}] * 40 + [{"v": row} for row in VALUES])
    dataset = api.upload_dataset(body, missing="drop")
    assert_dataset_equals(api, dataset, [[np.nan] * 2] * 40 + VALUES)
    assert dataset["schema"][0]["missing"] == 40


@pytest.mark.parametrize("body, fragments", [
    ("[[1, 2], [3], [4, 5]]", ["row 1", "has 1"]),
    ("[[1, 2], [3, 4], [5, 6]", ["truncated"]),
    ("[[1, 2], [3, 4], [5, 6],]", ["trailing comma"]),
    ("[[1, 2],\n[3, 4], [5 6]]", ["line 2", "character 12"]),
    ("[[1, 2], [3, 4], [5, 6]] [[7, 8]]", ["the end of the body"]),
    ("[[1, 2], [3, 4], [5,000.5]]", ["leading zero"]),
    ("[[[1]], [[2]], [[3]]]", ["Flatten"]),
    ("[1, 2, 3, 4]", ["1 row"]),
    ("[]", ["no rows"]),
    ('{"data": [[1], [2], [3]], "ids": ["a", "b"]}', ["ids", "after 2"]),
    ('{"data": [[1], [2], [3]], "ids": [1, 2, 3, 4]}', ["ids", "after 3"]),
    ('{"data": [[1], [2], [3]], "columns": ["a", "b"]}', ["columns", "2 names"]),
    ('{"data": [[1], [2], [3]], "alpha": 5}', ["alpha", "query"]),
    ('{"data": [[1], [2], [3]], "columns": [["a", "b"]]}', ["column 0", "string"]),
    ('{"v": [[1], [2]]}\n' * 3, ["list of lists"]),
    (encode_json_lines([{"a\\b": 1}, {"a\b": 2}, {"a\\b": 3}]), ["2 rows with values"]),
    ('{"data": [[1], [2], [3]], "labels": ["a", "b"]}', ["labels", "after 2"]),
    ('{"data": [[1], [2], [3]], "labels": [["a"], "b", "c"]}', ["label of row 0", "list"]),
    (encode_json_lines([{"v": [1, 2]}, {"v": [1, 2]}, {"v": [1]}]), ["row 2", "1 value,"]),
    ('{"a": 1, "a": 2}\n' * 3, ["row 0", "twice"]),
    ('{"id": "\\ud800", "a": 2}\n' * 3, ["surrogate"]),
    (b'{"id": "\xe9", "a": 2}\n' * 3, ["UTF-8"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_parse_error_reports_position(api, body, fragments):
    api.try_upload(body, "application/json").expect_problem(400, *fragments)


@pytest.mark.parametrize("body", [
    FRAME.to_json(), FRAME.to_json(orient="index"), FRAME.to_json(orient="table"),
    json.dumps(FRAME.to_dict("list")), FRAME.x.to_json(), json.dumps({"rows": VALUES})],
    ids=["columns", "index", "table", "list", "series", "another key"])
def test_unsupported_pandas_orient_error_suggests_records(api, body):
    api.try_upload(body).expect_problem(415, 'to_json(orient="records")')
