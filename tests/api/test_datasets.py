"""Datasets: describing, listing and deleting them, and reading their rows."""

import numpy as np
import pytest

from support.data import make_subspace_matrix

CSV = "id,a,b,note\nx,1,2.5,p\ny,3,0.1,q\nz,5,6,r\n"


def test_location_header_returns_dataset(api):
    reply = api.try_upload(CSV, "text/csv", name="größe & more").expect_status(201)
    expected = {"name": "größe & more", "rows": 3, "cols": 2, "columns": ["a", "b"],
                "id_column": "id", "ignored_columns": ["note"]}
    assert {key: reply.json[key] for key in expected} == expected
    assert api.get(reply.headers["Location"]).json == reply.json


def test_rows_are_returned_in_requested_order(api):
    path = f"/v1/datasets/{api.upload_dataset(CSV)['id']}/rows"
    assert api.get(f"{path}/1").json == {"row": 1, "id": "y", "values": [3, 0.1]}
    batch = api.get(path, rows="2,0,2").json["rows"]
    assert batch == [api.get(f"{path}/{row}").json for row in (2, 0, 2)]


@pytest.mark.parametrize("dtype", ["uint8", "int64", "uint64", "float16", "float32", "float64"])
def test_values_round_trip_exactly(api, dtype):
    info = np.iinfo(dtype) if "int" in dtype else np.finfo(dtype)
    matrix = np.array([[info.min, info.max], [info.max - 1, 1 / 3], [1, 2]], dtype=dtype)
    rows = api.get(f"/v1/datasets/{api.upload_dataset(matrix)['id']}/rows",
                   rows="0,1,2").json["rows"]
    assert np.array_equal(np.array([row["values"] for row in rows], dtype=dtype), matrix)


def test_missing_value_is_null(api):
    matrix = make_subspace_matrix(10, 3, 0)
    matrix[4, 1] = np.nan
    dataset = api.upload_dataset(matrix, missing="drop")["id"]
    assert api.get(f"/v1/datasets/{dataset}/rows/4").json["values"][1] is None


def test_invalid_row_index_is_reported(api):
    path = f"/v1/datasets/{api.upload_dataset(CSV)['id']}/rows"
    api.get(f"{path}/3").expect_problem(404, "row 3", "0 to 2")
    api.get(path, rows="0,7").expect_problem(404, "row 7")
    for row in ("-1", "1.0", "x", "9" * 30):
        api.get(f"{path}/{row}").expect_status(404)
    for rows in ("", "1,,2", "-1", "a"):
        api.get(path, rows=rows).expect_problem(400, "rows")
    api.get(path).expect_problem(400, "rows")


def test_dataset_in_use_cannot_be_deleted(api):
    job = api.run_job(make_subspace_matrix())
    path = f"/v1/datasets/{job['dataset']}"
    api.delete(path).expect_problem(409, job["id"])
    api.delete(f"/v1/jobs/{job['id']}").expect_status(204)
    api.get(path).expect_status(200)
    api.delete(path).expect_status(204)
    api.get(path).expect_status(404)
    api.delete(path).expect_status(404)


def test_pagination_is_stable_under_concurrent_changes(start_server):
    api = start_server().api
    created = [api.upload_dataset(CSV)["id"] for _ in range(5)]
    first = api.get("/v1/datasets", limit=2).json
    api.upload_dataset(CSV)
    api.delete(f"/v1/datasets/{created[3]}").expect_status(204)
    remaining = api.get("/v1/datasets", cursor=first["next_cursor"]).json
    assert [entry["id"] for entry in first["datasets"] + remaining["datasets"]] == created[::-1]
    assert remaining["next_cursor"] is None
    api.get("/v1/datasets", cursor="nonsense").expect_problem(400, "cursor")
