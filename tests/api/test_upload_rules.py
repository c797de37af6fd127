"""Rules common to all formats: missing values, new rows, labels, ids in replies, and limits."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from support.data import encode_npy, make_subspace_matrix
from support.server import is_sanitized
from support.uploads import assert_dataset_equals, encode_form, get_stored_rows

WITH_MISSING = np.array([[1, 2], [np.nan, 4], [2, np.inf], [7, 3], [0, 4]])
WRITERS = {
    "csv": lambda array: pd.DataFrame(array).to_csv(index=False, header=False),
    "r": lambda array: pd.DataFrame(array).to_csv(index=False, header=False, na_rep="NA"),
    "json": lambda array: json.dumps(array.tolist()),
    "json null": lambda array: pd.DataFrame(array).to_json(orient="values"),
    "npy": encode_npy,
    "npy float16": lambda array: encode_npy(array.astype("float16")),
    "npy float32": lambda array: encode_npy(array.astype(">f4")),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_missing_values(api, writer):
    body = WRITERS[writer](WITH_MISSING)
    kept = np.where(np.isinf(WITH_MISSING), np.nan,
                    WITH_MISSING) if writer == "json null" else WITH_MISSING
    api.try_upload(body, missing="reject").expect_problem(400, "row 1", "column 0", "missing=keep")
    assert_dataset_equals(api, api.upload_dataset(body), kept, missing="keep", dropped_rows=0)
    assert_dataset_equals(api, api.upload_dataset(body, missing="drop"), kept, dropped_rows=2)
    filled = api.upload_dataset(body, missing="mean")
    assert filled["filled_values"] == 2
    assert [row["filled"] for row in get_stored_rows(api, filled)[1:3]] == [[0], [1]]


def test_too_many_missing_values_are_rejected(api):
    api.try_upload(WITH_MISSING[:4], missing="drop").expect_problem(400, "2 of 4")
    api.try_upload(WITH_MISSING * [1, np.nan],
                   missing="mean").expect_problem(400, "column 1", "ignore_columns")


@pytest.mark.parametrize("value, dtype", [
    (255, "uint8"), (-1, "int16"), (0.5, "float32"), (0.1, "float64"), (2**24 + 1, "float64")])
def test_text_is_stored_in_the_narrowest_exact_type(api, value, dtype):
    values = [[1, 200], [3, 4], [5, value]]
    assert_dataset_equals(api, api.upload_dataset(json.dumps(values)), values, dtype=dtype)


# New rows and labels

FRAME = pd.DataFrame(make_subspace_matrix(40, 4, 2, 2, 1), columns=list("abcd"))


@pytest.fixture(scope="module")
def job(api):
    body = FRAME.assign(key=range(40), label=0).to_csv(index=False)
    dataset = api.upload_dataset(body, id_column="key", ignore_columns="label")
    return f"/v1/jobs/{api.wait_for_job(api.submit_job(dataset['id'])['id'])['id']}"


def score_single_row(api, job, body, **options):
    [row] = api.post(f"{job}/score", body, **options).expect_status(200).json["rows"]
    return row["id"], row["score"]


def test_single_new_row_scores_equally_in_all_formats(api, job):
    row = FRAME[39:] * [1, 2, 3, 4]
    _, expected = score_single_row(api, job, row.to_numpy())
    shuffled = row[list("dbca")].assign(label=1, key=77)
    for body, row_id in [
            (row.to_numpy()[0], "0"), (json.dumps(row.to_numpy()[0].tolist()), "0"),
            (row.to_csv(index=False, header=False), "0"), (row.to_csv(), "39"),
            (shuffled.to_csv(index=False), "77"),
            (json.dumps(shuffled.to_dict("records")[0]), "77")]:
        assert score_single_row(api, job, body) == (row_id, expected)


@pytest.mark.parametrize("body, fragments", [
    ("a,b,c\n1,2,3", ["lack", '"d"']), ("a,b,c,d,e\n1,2,3,4,5", ['"e"', "ignore_columns"]),
    ("a,b,c,D\n1,2,3,4", ['"d"', '"D"']), ("a,b,c,d,d\n1,2,3,4,5", ['"d"', "not in the dataset"]),
    ("[[1, 2, 3]]", ["3", "4"]), ("a,b,c,d", ["no rows"])])
def test_mismatched_new_rows_are_rejected(api, job, body, fragments):
    api.post(f"{job}/score", body).expect_problem(400, *fragments)


def test_new_rows_are_imputed_with_dataset_means(api, job):
    _, expected = score_single_row(api, job, np.array([[0.5, FRAME.b.mean(), 0.25, -1]]))
    _, actual = score_single_row(api, job, "a,b,c,d\n0.5,,0.25,-1", missing="mean")
    assert actual == pytest.approx(expected, abs=1e-6)


def test_evaluation_labels_are_validated(api, job):
    def evaluate_labels(body):
        return api.post(f"{job}/evaluate", json=body)

    labels = [0] * 38 + [1, 1]
    expected = evaluate_labels({"labels": labels}).expect_status(200).json
    for convert in bool, float:
        assert evaluate_labels({"labels": list(map(convert, labels))}).json == expected
    evaluate_labels({"labels": labels[1:]}).expect_problem(400, "39 labels", "40 rows")
    evaluate_labels({"labels": [*labels, 0]}).expect_problem(400, "41 labels", "40 rows")
    for invalid_label in -1, None, "1":
        evaluate_labels({"labels": [0, invalid_label, *labels[2:]]}).expect_problem(
            400, "row 1", json.dumps(invalid_label))
    evaluate_labels({"labels": labels, "label": 1}).expect_problem(400, '"label"')
    evaluate_labels(labels).expect_problem(400, '{"labels"')


def test_ids_round_trip_and_are_escaped_in_csv(api):
    escaped_ids = {"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@x": "'@x", " =x": " '=x",
                   "\tx": "'\tx", "a;=x": "a;'=x", 'a,"b"\n': 'a,"b"\n', "a-b": "a-b",
                   "<b>é\x01": "<b>é\x01"}
    job = api.run_job(json.dumps(
        {"ids": list(escaped_ids), "data": make_subspace_matrix(10, 3, 1).tolist()}))["id"]
    assert [row["id"] for row in api.get_scores(job)["rows"]] == list(escaped_ids)
    text = api.get(f"/v1/jobs/{job}/scores", format="csv").text
    assert [row["id"] for row in csv.DictReader(io.StringIO(text))] == list(escaped_ids.values())


# Limits

MAX_ROWS, MAX_COLUMNS, MAX_TOKEN_BYTES, MAX_NAME_BYTES = 5000, 2000, 65536, 1024


@pytest.fixture(scope="module")
def limited_api(new_server):
    with new_server(max_rows=MAX_ROWS, max_columns=MAX_COLUMNS,
                    max_body_bytes=50_000_000) as server:
        yield server.api
        assert server.get_cpu_seconds() < 30
        assert is_sanitized() or server.get_peak_memory() < 100 * 2**20


def repeat_three_lines(line):
    return f"{line}\n" * 3


@pytest.mark.parametrize("max_value, make_body", [
    (MAX_ROWS, lambda count: "1,2\n" * count),
    (MAX_ROWS, lambda count: "[1]\n" * count),
    (MAX_ROWS, lambda count: '{"a": 1}\n' * count),
    (MAX_COLUMNS, lambda count: repeat_three_lines(",".join("7" * count))),
    (MAX_COLUMNS, lambda count: repeat_three_lines([7] * count)),
    (MAX_COLUMNS, lambda count: repeat_three_lines(json.dumps(dict.fromkeys(range(count), 7)))),
    (MAX_TOKEN_BYTES, lambda size: repeat_three_lines("x" * size + ",1")),
    (MAX_TOKEN_BYTES, lambda size: repeat_three_lines('"' + "x" * size + '",1')),
    (MAX_TOKEN_BYTES, lambda size: repeat_three_lines("1," + "1.".ljust(size, "0"))),
    (MAX_TOKEN_BYTES, lambda size: repeat_three_lines(json.dumps(["x" * size, 1]))),
    (MAX_TOKEN_BYTES, lambda size: repeat_three_lines("[" + "1.".ljust(size, "0") + "]")),
    (MAX_NAME_BYTES, lambda size: "x" * size + "\n1\n2\n3"),
    (8, lambda depth: repeat_three_lines(
        '{"v": [1], "m": ' + '{"m": ' * (depth - 1) + "1" + "}" * depth)),
])
def test_each_limit_at_and_above_its_boundary(limited_api, max_value, make_body):
    limited_api.upload_dataset(make_body(max_value))
    remedy = {MAX_ROWS: "max_rows", MAX_COLUMNS: "max_columns",
              8: "flat list"}.get(max_value, "Shorten")
    limited_api.try_upload(make_body(max_value + 1)).expect_problem(413, str(max_value), remedy)


def test_small_bodies_have_bounded_cost(limited_api):
    bomb = gzip.compress(b"1,2\n" * 13_000_000, 1)
    limited_api.try_upload(bomb).expect_problem(413, "50000000", "max_body_bytes")
    limited_api.try_upload("[" * 1_000_000).expect_problem(413, "nesting")
    for digits in "9" * 1_000_000, "1e" + "9" * 1_000_000:
        for body in f"[[{digits}]]", f"1,{digits}":
            limited_api.try_upload(body).expect_problem(413, str(MAX_TOKEN_BYTES))
    shape = encode_npy(np.zeros((3, 3))).replace(b"(3, 3), }" + b" " * 19,
                                                 b"(3, %d), }" % (2**64 - 1))
    limited_api.try_upload(shape).expect_problem(413, str(MAX_COLUMNS))
    for record in dict.fromkeys(range(MAX_COLUMNS), 1), {"v": [1] * MAX_COLUMNS}:
        sparse = json.dumps(record) + "{}" * 4000
        limited_api.try_upload(sparse, missing="mean").expect_problem(400, "same keys")
    fields = b'--cut\r\nContent-Disposition: form-data; name="name"\r\n\r\nx\r\n' * 64
    body, content_type = encode_form(("x", b"1\n2\n3"))
    limited_api.try_upload(fields + body, content_type).expect_problem(413, "64 parts")


def test_text_exceeding_memory_budget_is_rejected(start_server):
    api = start_server(memory_bytes=16 * 2**20).api
    body = ("0.1," + "1," * 998 + "1\n") * 2100
    api.try_upload(body).expect_problem(413, "memory_bytes")


def test_peak_memory_scales_with_matrix_size_not_text_size(start_server):
    server = start_server()
    server.api.upload_dataset("1\n2\n3")
    before = server.get_peak_memory()
    body = (",".join(["1.000000000000000000e+00"] * 500) + "\n").encode() * 5000
    assert server.api.upload_dataset(body)["rows"] == 5000
    assert is_sanitized() or server.get_peak_memory() - before < len(body) / 2
