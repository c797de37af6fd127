"""Results of a finished job: scores, histogram, explanations, graph, new rows and evaluation."""

import csv
import io

import numpy as np
import pytest
from scipy.io import mmread

from support.data import make_subspace_matrix

ROWS, DROPPED, DUPLICATE, ORIGINAL, OUTLIER = 400, 7, 30, 20, 399
MATRIX = make_subspace_matrix(ROWS, 20, outliers=12)
MATRIX[DUPLICATE] = MATRIX[ORIGINAL]
MATRIX[DROPPED, 3] = np.nan
IDS = [f'row "{row}" é' for row in range(ROWS)]
COLUMNS = [f"c{column}" for column in range(20)]


def make_json_body(matrix, **members):
    values = [[None if np.isnan(value) else value for value in row] for row in matrix]
    return {"data": values, "columns": COLUMNS, **members}


@pytest.fixture(scope="module")
def job(api):
    return api.post("/v1/detect", json=make_json_body(MATRIX, ids=IDS), missing="drop",
                    headers={"Prefer": "wait=50"}).expect_status(200).json


@pytest.fixture(scope="module")
def path(job):
    return f"/v1/jobs/{job['id']}"


@pytest.fixture(scope="module")
def rows(api, job):
    return api.get_scores(job["id"])["rows"]


@pytest.fixture(scope="module")
def score(api, job):
    return api.get_column(job["id"])


def test_scores_match_summary(api, job, rows, score):
    result = job["result"]
    assert [(row["row"], row["id"]) for row in rows] == list(enumerate(IDS))
    assert [row["outlier"] for row in rows] == list(score > result["threshold"])
    assert result["outliers"] == np.sum(score > result["threshold"]) > 0
    assert result["top"] == api.get_scores(job["id"], sort="score", limit=10, explain=True)["rows"]
    assert (rows[DROPPED]["score"], rows[DUPLICATE]["duplicate_of"]) == (None, ORIGINAL)


def test_sorted_pages_break_ties_by_row_with_nulls_last(api, job, rows):
    pages = [api.get_scores(job["id"], sort="score", offset=offset, limit=150)
             for offset in (0, 150, 300, 450)]
    assert {page["total"] for page in pages} == {ROWS}
    expected = sorted(rows, key=lambda row: 1 if row["score"] is None else -row["score"])
    assert [row for page in pages for row in page["rows"]] == expected


@pytest.mark.parametrize("variant", ["", "=true", "=True", "=1"])
def test_total_is_counted_after_filtering(api, path, rows, variant):
    flagged = [row for row in rows if row["outlier"]]
    reply = api.get(f"{path}/scores?outliers_only{variant}&offset=1&limit=2").json
    assert (reply["total"], reply["rows"]) == (len(flagged), flagged[1:3])


def test_threshold_can_be_overridden(api, job, score):
    fifth = np.sort(np.delete(score, DROPPED))[-5]
    thresholded = api.get_scores(job["id"], threshold=repr(float(fifth)), outliers_only=True)
    assert (thresholded["threshold"], thresholded["total"]) == (fifth, 4)
    for fraction, flagged in [(0, 0), (0.02, 7), (1, ROWS - 1)]:
        thresholded = api.get_scores(job["id"], contamination=fraction, outliers_only=True, limit=0)
        assert thresholded["total"] == flagged == np.sum(score > thresholded["threshold"])


@pytest.mark.parametrize("name, value", [
    ("sort", "up"), ("limit", -1), ("limit", "1e3"), ("offset", ""), ("format", "xml"),
    ("outliers_only", "yes"), ("threshold", "nan"), ("threshold", "0,5"), ("contamination", 2),
    ("top", 5)])
def test_invalid_option_is_reported(api, path, name, value):
    api.get(f"{path}/scores", **{name: value}).expect_problem(400, name)


def test_threshold_with_contamination_is_rejected(api, path):
    api.get(f"{path}/scores", threshold=0.5, contamination=0.1).expect_problem(400, "not both")


def test_all_formats_contain_same_scores(api, path, score):
    table = list(csv.DictReader(io.StringIO(api.get(f"{path}/scores", format="csv").text)))
    assert [row["id"] for row in table] == IDS
    np.testing.assert_array_equal([float(row["score"] or "nan") for row in table], score)
    saved = api.get(f"{path}/scores", format="npy").body
    np.testing.assert_array_equal(np.load(io.BytesIO(saved)), score)


@pytest.mark.parametrize("accept, expected", [
    ("Text/CSV", "text/csv"), ("application/x-npy, text/csv", "application/x-npy"),
    ("text/csv;q=0.5, application/json", "application/json"), ("text/csv;q=0", "application/json"),
    ("text/html, */*;q=0.8", "application/json"), ("text/*", "text/csv"),
    ("*/*, text/csv", "text/csv"), ("application/json;q=0, */*", "text/csv"),
    ("application/*;q=0.9, application/json;q=0.1", "application/x-npy")])
def test_format_option_overrides_accept_header(api, path, accept, expected):
    assert api.get(f"{path}/scores", headers={"Accept": accept}).media_type == expected
    reply = api.get(f"{path}/scores", headers={"Accept": accept}, format="csv")
    assert reply.media_type == "text/csv"


@pytest.mark.parametrize("options", [
    {}, {"bins": 1}, {"bins": 1000}, {"min": 0.3, "max": 0.6}, {"min": 1}, {"max": 0}])
def test_histogram_counts_match_threshold_at_each_edge(api, path, score, options):
    actual = api.get(f"{path}/histogram", **options).expect_status(200).json
    edges, counts = actual["edges"], actual["counts"]
    assert len(edges) - 1 == len(counts) == options.get("bins", 50)
    assert edges == sorted(edges)
    for index in range(1, len(edges)):
        assert sum(counts[index:]) + actual["above"] == np.sum(score > edges[index])
    assert sum(counts) + actual["above"] == np.sum(score >= edges[0])
    if set(options) <= {"bins"}:
        assert sum(counts) == actual["total"] == ROWS - 1


def test_inverted_histogram_range_is_rejected(api, path):
    api.get(f"{path}/histogram", min=0.6, max=0.3).expect_problem(400, "min")


def test_explanation_matches_scores_and_graph(api, path, rows, score):
    graph = mmread(io.BytesIO(api.get(f"{path}/graph").body), spmatrix=False).tocsr()
    assert graph.shape == (ROWS, ROWS)
    for row in (0, OUTLIER):
        actual = api.get(f"{path}/rows/{row}").expect_status(200).json
        assert {key: actual[key] for key in rows[row]} == rows[row]
        assert actual["rank"] == 1 + np.sum(score > score[row])
        assert actual["represented_by_total"] == graph[row].nnz > 0
        assert actual["used_by_total"] == graph[:, row].nnz
        for term in actual["represented_by"]:
            assert term["id"] == IDS[term["row"]]
            assert term["weight"] == pytest.approx(graph[row, term["row"]])
        top_ranked = actual["deviations"][0]
        assert top_ranked["name"] == COLUMNS[top_ranked["column"]]
        assert top_ranked["value"] == MATRIX[row, top_ranked["column"]]


def test_duplicates_and_dropped_rows_are_explained(api, path):
    assert [duplicate["row"]
            for duplicate in api.get(f"{path}/rows/{ORIGINAL}").json["copies"]] == [DUPLICATE]
    dropped = api.get(f"{path}/rows/{DROPPED}").expect_status(200).json
    assert (dropped["score"], dropped["rank"], dropped["represented_by"]) == (None, None, [])
    api.get(f"{path}/rows/{ROWS}").expect_problem(404, f"row {ROWS}")


def test_new_row_scores_are_independent_of_batch(api, job, path):
    rng = np.random.default_rng(1)
    inliers = MATRIX[rng.integers(40, 100, 600)] + MATRIX[rng.integers(40, 100, 600)]
    batch = np.vstack([inliers, rng.normal(size=(5, 20))])
    batch /= np.linalg.norm(batch, axis=1, keepdims=True)
    batch_reply = api.post(f"{path}/score", batch).expect_status(200).json
    assert (batch_reply["total"], batch_reply["threshold"]) == (605, job["result"]["threshold"])
    for row in (0, 255, 256, 604):
        single_row = api.post(f"{path}/score", batch[row:row + 1]).json["rows"][0]
        assert single_row["score"] == pytest.approx(batch_reply["rows"][row]["score"], abs=1e-6)
    top = api.post(f"{path}/score", batch, sort="score", limit=5).json["rows"]
    assert {row["row"] for row in top} == set(range(600, 605))


def test_new_rows_are_matched_by_column_name(api, path):
    def score_columns(columns, **options):
        values = [MATRIX[0, int(name[1:]) % 20] for name in columns]
        return api.post(f"{path}/score", json={"data": [values], "columns": columns}, **options)
    assert score_columns(COLUMNS[::-1]).expect_status(200).json == score_columns(COLUMNS).json
    assert score_columns(COLUMNS, format="csv").media_type == "text/csv"
    score_columns([*COLUMNS[:-1], "c99"]).expect_problem(400)
    api.post(f"{path}/score", np.ones((2, 19))).expect_problem(400, "19", "20")


def test_evaluation(api, path):
    labels = [row >= ROWS - 12 for row in range(ROWS)]
    actual = api.post(f"{path}/evaluate", json={"labels": labels}).expect_status(200).json
    assert actual["auc"] == actual["average_precision"] == actual["best_f1"] == 1
    thresholded = api.get(f"{path}/scores", threshold=repr(actual["best_f1_threshold"])).json
    assert [row["outlier"] for row in thresholded["rows"]] == labels
    api.post(f"{path}/evaluate", json={"labels": [0] * ROWS}).expect_problem(400, "both")
    api.post(f"{path}/evaluate", json={"labels": [0, 1]}).expect_problem(400, str(ROWS))
