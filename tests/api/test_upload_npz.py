"""NumPy's .npz files: the matrix, its labels and its ids."""

import numpy as np
import pytest

from support.images import encode_npz
from support.uploads import assert_dataset_equals

MATRIX = np.arange(12.0).reshape(4, 3)


def get_labels(api, dataset):
    rows = api.get(f"/v1/datasets/{dataset['id']}/rows",
                   rows="0,1,2,3").expect_status(200).json["rows"]
    return [row.get("label") for row in rows]


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("rows", [4, 30_000])
@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8"])
def test_only_2d_array_is_matrix(api, compressed, rows, dtype):
    matrix = np.random.default_rng(0).integers(100, size=(rows, 10)).astype(dtype)
    dataset = api.upload_dataset(
        encode_npz(compressed, weights=np.ones(rows), features=matrix, y=matrix[:, 0]))
    last = api.get(f"/v1/datasets/{dataset['id']}/rows", rows=rows - 1).json["rows"][0]
    assert (last["values"], last["label"]) == (matrix[-1].tolist(), str(int(matrix[-1, 0])))
    assert (dataset["format"], dataset["rows"], dataset["skipped_files"]) == ("npz", rows, 1)


@pytest.mark.parametrize("given, expected", [
    (np.array([3, -1, 3, 2**62 + 1]), ["3", "-1", "3", str(2**62 + 1)]),
    (np.array([[-7], [300], [0], [0]], ">i2"), ["-7", "300", "0", "0"]),
    (np.array([1, np.nan, 2.5, -0.0], "f4"), ["1", None, "2.5", "0"]),
    (np.array([True, False, True, True]), ["true", "false", "true", "true"]),
    (np.array(["cat", "", "Käse", "猫"]), ["cat", None, "Käse", "猫"]),
    (np.array(["cat", "", "Käse", "猫"], ">U6"), ["cat", None, "Käse", "猫"]),
    (np.array([b"cat", b"", b"horse", "é".encode()]), ["cat", None, "horse", "é"]),
    (np.eye(4, 3)[[2, 0, 3, 1]], ["2", "0", None, "1"]),
    (np.asfortranarray(np.eye(4, 3, dtype=bool)[[2, 0, 3, 1]]), ["2", "0", None, "1"]),
])
@pytest.mark.parametrize("name", ["y", "labels"])
def test_labels_are_converted_to_text(api, name, given, expected):
    assert get_labels(api, api.upload_dataset(encode_npz(X=MATRIX, **{name: given}))) == expected


@pytest.mark.parametrize("ids", [["a", "b,c", "é", "d"], [10, 2**63 - 1, 5, 7]])
def test_ids_array_supplies_row_ids(api, ids):
    assert_dataset_equals(api, api.upload_dataset(encode_npz(ids=np.array(ids), X=MATRIX)), MATRIX,
                          ids)


def test_new_rows_are_accepted_as_npz(api):
    job = api.run_job(encode_npz(X=MATRIX, y=np.arange(4)))["id"]
    rows = api.post(f"/v1/jobs/{job}/score",
                    encode_npz(True, X=MATRIX[:1], ids=["new"])).json["rows"]
    assert [row["id"] for row in rows] == ["new"]


REJECTED_UPLOADS = {
    "two matrices": (encode_npz(train=MATRIX, test=MATRIX), 400, "train and test"),
    "two labels": (encode_npz(X=MATRIX, y=np.ones(4), labels=np.ones(4)), 400, "y and labels"),
    "no matrix": (encode_npz(data=np.ones(4), y=np.ones(4)), 400, "two or more dimensions"),
    "too few labels": (encode_npz(X=MATRIX, y=np.ones(3)), 400, "each of the 4 rows"),
    "many labels a row": (encode_npz(X=MATRIX, y=np.ones((4, 2))), 400, "one-hot"),
    "objects": (encode_npz(X=MATRIX, y=np.array(list("abcd"), object)), 415, "dtype=str"),
    "cut": (encode_npz(X=MATRIX)[:-30], 400, "truncated"),
    "damaged": (encode_npz(X=MATRIX).replace(MATRIX[3].tobytes(), bytes(24)), 400, "X of the npz"),
}


@pytest.mark.parametrize("body, status, fragments", REJECTED_UPLOADS.values(), ids=REJECTED_UPLOADS)
def test_rejected_upload_reports_cause(api, body, status, fragments):
    api.try_upload(body).expect_problem(status, fragments)
