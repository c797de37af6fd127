"""Filtering a job's scores by id, label, image issue, duplicate and cluster."""

import collections

import numpy as np
import pytest

from support.data import make_subspace_matrix
from support.orders import read_csv

ROWS, MISLABELLED, UNLABELLED, DUPLICATE, ORIGINAL = 186, 7, 100, 30, 20
MATRIX = make_subspace_matrix(ROWS, 20)
MATRIX[DUPLICATE] = MATRIX[ORIGINAL]
LABELS = ["cat"] * 60 + ["dog"] * 60 + ["öwl"] * 66
LABELS[MISLABELLED], LABELS[UNLABELLED] = "dog", None
IDS = [f"{'Straße' if row % 2 else 'Road'}/{row}.png" for row in range(ROWS)]


@pytest.fixture(scope="module")
def job(api):
    body = {"data": MATRIX.tolist(), "ids": IDS, "labels": LABELS}
    return api.post("/v1/detect", json=body, clusters=3).expect_status(200).json


@pytest.fixture(scope="module")
def rows(api, job):
    return api.get_scores(job["id"])["rows"]


def is_row_to_fix(row):
    return row["outlier"] or row["label_issue"] or row["duplicate_of"] is not None


@pytest.mark.parametrize("options, predicate", [
    ({"id": "rOAD/1"}, lambda row: row["id"].startswith("Road/1")),
    ({"id": "STRAßE/7"}, lambda row: row["id"].startswith("Straße/7")),
    ({"wrong_labels_only": True}, lambda row: row["wrong_label"]),
    ({"label_issue": "wrong"}, lambda row: row["wrong_label"]),
    ({"label_issue": "any"}, lambda row: row["label_issue"]),
    ({"unlabelled_only": True}, lambda row: row["row"] == UNLABELLED),
    ({"label": "öwl"}, lambda row: row["row"] >= 120),
    ({"label": "dog", "suggested_label": "cat"},
     lambda row: (row["label"], row["suggested_label"]) == ("dog", "cat")),
    ({"copies_only": True}, lambda row: row["row"] == DUPLICATE),
    ({"cluster": 1}, lambda row: row["cluster"] == 1),
    ({"cluster": "none"}, lambda row: row.get("no_cluster") == "outlier"),
    ({"to_fix": True}, is_row_to_fix),
], ids=lambda value: "&".join(value) if isinstance(value, dict) else "")
def test_filter_returns_matching_rows_in_any_sort_order(api, job, rows, options, predicate):
    expected = [row for row in rows if predicate(row)]
    assert 0 < len(expected) < ROWS
    assert api.get_scores(job["id"], **options)["rows"] == expected
    page = api.get_scores(job["id"], sort="score", offset=1, limit=3, **options)
    assert page["total"] == len(expected)
    assert page["rows"] == sorted(expected, key=lambda row: -row["score"])[1:4]


def test_summary_counts_match_filters(job, rows):
    result = job["result"]
    assert result["wrong_labels"] == sum(row["wrong_label"] for row in rows)
    assert {"label": "dog", "suggested_label": "cat", "rows": 1} in result["confusions"]
    assert result["to_fix"] == sum(bool(is_row_to_fix(row)) for row in rows)
    sizes = collections.Counter(row["cluster"] for row in rows)
    assert result["cluster_sizes"] == [sizes[cluster] for cluster in range(3)]


def test_highest_label_score_sorts_first_and_is_explained(api, job):
    ranked = api.get_scores(job["id"], sort="label_score")["rows"]
    assert (ranked[0]["row"], ranked[-1]["row"]) == (MISLABELLED, UNLABELLED)
    actual = api.get(f"/v1/jobs/{job['id']}/rows/{MISLABELLED}").json
    assert (actual["label"], actual["represented_by"][0]["label"]) == ("dog", "cat")
    assert api.get(f"/v1/datasets/{job['dataset']}/rows/{MISLABELLED}").json["label"] == "dog"


def test_rows_to_fix_have_reasons(api, job):
    csv_rows = read_csv(api.get(f"/v1/jobs/{job['id']}/scores?to_fix&explain&format=csv"))
    reasons = {line["id"]: line["reason"] for line in csv_rows}
    assert reasons[IDS[MISLABELLED]] == (
        'the row is labelled "dog", but resembles those labelled "cat"')
    assert reasons[IDS[DUPLICATE]] == (
        f'the row is a duplicate or a near duplicate of "{IDS[ORIGINAL]}"')


def test_image_issues_are_counted_filtered_and_explained(api):
    images = np.random.default_rng(0).integers(0, 256, size=(80, 12, 12), dtype=np.uint8)
    images[5] = 128
    job = api.run_job(images)
    assert job["result"]["issues"]["blank"] == 1
    for issue in ("blank", "any"):
        row, = api.get_scores(job["id"], issue=issue, explain=True)["rows"]
        assert (row["row"], row["issues"], row["reason"]) == (5, ["blank"], "the image is blank")
    assert api.get_scores(job["id"], issue="unreadable")["total"] == 0


def test_inapplicable_filter_is_rejected(api):
    path = f"/v1/jobs/{api.run_job(make_subspace_matrix())['id']}"
    for query, fragment in [("wrong_labels_only", "no labels"), ("sort=label_score", "no labels"),
                            ("issue=dark", "images"), ("cluster=0", "clusters=auto"),
                            ("cluster=-1", "none"), ("issue=pink", "blurry"),
                            ("explain&format=npy", "alone")]:
        api.get(f"{path}/scores?{query}").expect_problem(400, fragment)
    api.post(f"{path}/score", make_subspace_matrix(),
             sort="label_score").expect_problem(400, "label_score")
