"""Reasons identify the wrong cell by the source file's names and values, on every route."""

import re

import numpy as np
import pytest

from support.data import make_noise, make_subspace_matrix
from support.orders import encode_csv, make_orders, read_csv

RECORDS = make_orders()
WRONG_TOTAL, EXTREME_WEIGHT, TYPO, INVALID_VALUE, LATE_DATE, EMPTY, RARE_LEVEL = range(10, 80, 10)
RECORDS[WRONG_TOTAL].update(quantity=2, price=10.5, total=210.55)
RECORDS[EXTREME_WEIGHT]["weight"] = 950.5
RECORDS[TYPO]["city"] = "=Lyno"
RECORDS[RARE_LEVEL]["city"] = "Graz"
RECORDS[INVALID_VALUE]["weight"] = "heavy"
RECORDS[LATE_DATE]["day"] = "2124-05-06"
RECORDS[EMPTY].update(dict.fromkeys(list(RECORDS[0])[1:], ""))


@pytest.fixture(scope="module")
def job(api):
    return api.run_job(encode_csv(RECORDS), "text/csv")


@pytest.fixture(scope="module")
def path(job):
    return f"/v1/jobs/{job['id']}"


@pytest.fixture(scope="module")
def rows(api, job):
    return api.get_scores(job["id"], explain=True)["rows"]


@pytest.mark.parametrize("row, column, pattern", [
    (WRONG_TOTAL, "total",
     r"total is 210\.55, where (quantity and price|price and quantity) suggest [12]\d(\.\d\d?)?"),
    (EXTREME_WEIGHT, "weight", r"weight is 950\.5, far above the typical (49|50)(\.\d)?"),
    (TYPO, "city", r'city is "=Lyno", possibly a misspelling of "=Lyon"'),
    (RARE_LEVEL, "city", r'city is "Graz", which no other row has'),
    (INVALID_VALUE, "weight", r'weight is "heavy", which is not a number'),
    (LATE_DATE, "day", r"day is 2124-05-06, far later than the typical 2024-0[56]-\d\d"),
    (EMPTY, None, r"the row has no score, as every cell is missing"),
], ids=["mismatch", "extreme", "misspelling", "rare level", "stray word", "date", "empty"])
def test_each_error_kind_has_its_reason(rows, row, column, pattern):
    assert rows[row]["reason_column"] == column
    assert re.fullmatch(pattern, rows[row]["reason"]), rows[row]["reason"]


def test_inlier_has_no_reason_column(api, job):
    last, = api.get_scores(job["id"], explain=True, sort="score", offset=len(RECORDS) - 2,
                           limit=1)["rows"]
    assert (last["reason_column"], last["reason"]) == (None, "nothing stands out")


def test_row_fields_are_identical_across_routes(api, job, path, rows):
    for top in job["result"]["top"]:
        assert top == rows[top["row"]]
    for row in (WRONG_TOTAL, TYPO, EMPTY, 599):
        actual = api.get(f"{path}/rows/{row}").expect_status(200).json
        assert {key: actual[key] for key in rows[row]} == rows[row]


def test_deviations_use_source_names_and_values(api, path):
    def top_ranked(row):
        return api.get(f"{path}/rows/{row}").json["deviations"][0]

    total, city = top_ranked(WRONG_TOTAL), top_ranked(TYPO)
    assert (total["name"], total["value"]) == ("total", 210.55)
    assert total["expected"] == pytest.approx(21, rel=0.3)
    totals = [record["total"] for record in RECORDS if record["total"]]
    assert total["typical"] == pytest.approx(np.median(totals), rel=0.02)
    assert city["value"] == "=Lyno"
    assert {city["expected"], city["typical"]} <= {"Lyon", "Köln", "Oslo"}
    assert top_ranked(INVALID_VALUE)["value"] == "heavy"
    assert top_ranked(LATE_DATE)["expected"].startswith("2024-")


def test_flagged_rows_export_as_csv(api, path, rows):
    csv_rows = read_csv(
        api.get(f"{path}/scores?outliers_only&sort=score&explain&values&format=csv"))
    flagged = sorted((row for row in rows if row["outlier"]), key=lambda row: row["rank"])
    assert [(line["id"], line["reason_column"]) for line in csv_rows] == [
        (row["id"], row["reason_column"] or "") for row in flagged]
    by_row = {int(line["row"]): line for line in csv_rows}
    assert by_row[WRONG_TOTAL]["reason"] == rows[WRONG_TOTAL]["reason"]
    for row in (WRONG_TOTAL, INVALID_VALUE, LATE_DATE):
        for name in ("city", "day", "quantity", "price", "total", "weight"):
            assert by_row[row][name] == str(RECORDS[row][name]).removesuffix(".0")


def test_csv_export_escapes_formulas_and_renames_colliding_columns(api):
    records = [{"=cmd": record["weight"], "score": record["price"], "kind": "@" + record["city"]}
               for record in make_orders(100)]
    records[3]["=cmd"] = 5000
    job = api.run_job(encode_csv(records), "text/csv")
    line = read_csv(api.get(f"/v1/jobs/{job['id']}/scores?explain&values&format=csv"))[3]
    assert (line["reason_column"], line["'=cmd"], line["kind"][:2]) == ("'=cmd", "5000", "'@")
    assert line["reason"].startswith("'=cmd is 5000")
    assert float(line["score (data)"]) == records[3]["score"] and float(line["score"]) <= 1


def test_new_rows_support_reasons_missing_values_and_unknown_levels(api, path):
    new = make_orders(4, seed=1)
    new[0]["city"], new[1]["weight"], new[2]["price"] = "Atlantis", -999, ""
    actual = api.post(f"{path}/score", encode_csv(new), explain=True,
                      values=True).expect_status(200).json
    unknown, placeholder, missing_price, _ = actual["rows"]
    assert unknown["reason"] == 'city is "Atlantis", which no reference row has'
    assert unknown["values"][:2] == ["Atlantis", new[0]["day"]]
    assert placeholder["outlier"] and placeholder["reason"].startswith("weight is -999, far below")
    assert not missing_price["outlier"] and missing_price["values"][3] is None
    top_ranked = api.post(f"{path}/score", encode_csv(new), explain=True, sort="score").json["rows"]
    assert [row["rank"] for row in top_ranked] == [1, 2, 3, 4]
    assert all(row["reason"] == actual["rows"][row["row"]]["reason"] for row in top_ranked)


def test_decomposed_unicode_matches_composed_level(api):
    records = make_orders()
    for record in records[::3]:
        record["city"] = "K\u00f6ln"
    composed = api.run_job(encode_csv(records), "text/csv")["id"]
    records[3]["city"] = "Ko\u0308ln"
    mixed = api.run_job(encode_csv(records), "text/csv")["id"]
    assert api.get_scores(mixed)["rows"] == api.get_scores(composed)["rows"]
    new = api.post(f"/v1/jobs/{composed}/score", encode_csv(records[3:4]),
                   values=True).json["rows"][0]
    assert new["values"][0] == "K\u00f6ln" and not new["outlier"]


def test_unnamed_column_is_reported_by_index(api):
    matrix = np.random.default_rng(0).normal(50, 2, size=(200, 3))
    matrix[7, 2] = 95.123456789
    top = api.run_job(matrix)["result"]["top"][0]
    assert (top["row"], top["reason_column"]) == (7, 2)
    assert top["reason"].startswith("column 2 is 95.12, far above the typical ")


def test_diffuse_outlier_has_no_reason_column(api):
    top = api.run_job(make_subspace_matrix(300, 200))["result"]["top"][0]
    assert top["reason_column"] is None and top["reason"].startswith("the row as a whole ")


def test_explanation_contains_only_its_methods_evidence(api):
    job = api.run_job(make_subspace_matrix(), method="rgraph")
    assert list(api.get(f"/v1/jobs/{job['id']}/rows/0").json["evidence"]) == ["mass"]


def test_ties_at_threshold_give_warning(api):
    matrix = make_subspace_matrix(100, outliers=1)
    matrix[-4:] = matrix[-1]
    result = api.run_job(matrix, contamination=0.02)["result"]
    warning, = (item for item in result["warnings"] if item["code"] == "tied_scores")
    assert (result["outliers"], warning["rows"]) == (0, 2)
    assert warning["message"].startswith("2 fewer rows")


def test_wide_rows_are_not_truncated(api):
    matrix = make_noise(3, 12_000)
    path = f"/v1/jobs/{api.run_job(matrix)['id']}/scores"
    assert [row["values"] for row in api.get(path, values=True).json["rows"]] == matrix.tolist()
    csv_rows = read_csv(api.get(path, values=True, format="csv"))
    assert [[int(line[str(j)]) for j in range(12_000)] for line in csv_rows] == matrix.tolist()


def test_imputed_cell_is_marked_and_exported_empty(api):
    job = api.post("/v1/detect", "a,b,c\n1.5,2,7\n,4,\n2.5,9,1\n",
                   missing="mean").expect_status(200).json
    row = api.get(f"/v1/datasets/{job['dataset']}/rows/1").json
    assert (row["values"], row["filled"]) == ([2, 4, 4], [0, 2])
    line = read_csv(api.get(f"/v1/jobs/{job['id']}/scores?values&format=csv"))[1]
    assert (line["a"], line["b"], line["c"]) == ("", "4", "")
