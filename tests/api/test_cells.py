"""Corrupt table cells are flagged and attributed, and rare but valid values are not flagged."""

import numpy as np
import pandas as pd
import pytest

from support.data import make_subspace_matrix

ROW = 17


def make_invoices(seed=0, rows=900):
    rng = np.random.default_rng(seed)
    region = rng.choice(["north", "south", "coast"], rows, p=[0.6, 0.3, 0.1])
    table = pd.DataFrame({
        "region": region,
        "office": pd.Series(region).map({"north": "Leeds", "south": "Bath", "coast": "Hull"}),
        "hours": rng.integers(1, 12, rows),
        "rate": rng.lognormal(4, 0.9, rows).round(2),
        "travel": np.where(rng.random(rows) < 0.1, rng.lognormal(3, 0.5, rows), 0).round(2),
    })
    return table.assign(fee=(table.hours * table.rate).round(2))


def replace_cell(table, column, value):
    changed = table.astype({column: object})
    changed.at[ROW, column] = value
    return changed


def run_table_job(api, table):
    return api.run_job(table.to_csv(index=False))["id"]


def get_explanation(api, job, row=ROW):
    return api.get(f"/v1/jobs/{job}/rows/{row}").expect_status(200).json


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_and_mostly_zero_columns_are_not_flagged(api, seed):
    job = api.run_job(make_invoices(seed).to_csv(index=False))
    assert job["result"]["outliers"] <= 3 and not job["result"]["warnings"]


@pytest.mark.parametrize("group_size", [25, 60])
def test_group_in_another_unit_is_flagged_unless_its_rows_explain_it(api, group_size):
    table = make_invoices(rows=500).assign(weight=np.random.default_rng(1).normal(50, 4, 500))
    table.loc[:group_size - 1, "weight"] *= 20
    rows = api.get_scores(run_table_job(api, table), explain=True)["rows"]
    columns = [row["reason_column"] for row in rows[:group_size] if row["outlier"]]
    assert len(columns) >= 0.9 * group_size and set(columns) == {"weight"}
    assert sum(row["outlier"] for row in rows[group_size:]) <= 3

    table["packaging"] = np.where(table.index < group_size, "pallet", "parcel")
    assert api.run_job(table.to_csv(index=False))["result"]["cell_errors"] == 0


def test_times_that_wrap_at_midnight_are_not_wrong_cells(api):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"start": rng.integers(0, 1440, 2500), "delay": rng.integers(0, 60, 2500)})
    table["end"] = (table.start + table.delay) % 1440
    table.loc[ROW] = 600, 20, 900
    cells = api.get(f"/v1/jobs/{run_table_job(api, table)}/cells").json["cells"]
    assert [cell["row"] for cell in cells] == [ROW]


@pytest.mark.parametrize("column, corrupt", [
    ("fee", lambda value: value * 100),
    ("rate", lambda value: -999),
    ("rate", lambda value: 0),
    ("hours", lambda value: "several"),
    ("office", lambda value: value + "e"),
])
def test_corrupt_cell_ranks_first_with_expected_value(api, column, corrupt):
    table = make_invoices()
    true_value = table.at[ROW, column]
    actual = get_explanation(api,
                             run_table_job(api, replace_cell(table, column, corrupt(true_value))))
    first = actual["deviations"][0]
    assert (actual["rank"], actual["outlier"], first["name"]) == (1, True, column)
    assert first["expected"] == (true_value if column == "office" else
                                 pytest.approx(true_value, rel=0.02, abs=0.5))


def test_negative_value_in_sparse_column_is_attributed(api):
    actual = get_explanation(api, run_table_job(api, replace_cell(make_invoices(), "travel", -40)))
    assert (actual["rank"], actual["outlier"],
            actual["deviations"][0]["name"]) == (1, True, "travel")


def test_category_inconsistent_with_row_is_flagged(api):
    table = make_invoices()
    other = "Bath" if table.office[ROW] == "Leeds" else "Leeds"
    actual = get_explanation(api, run_table_job(api, replace_cell(table, "office", other)))
    assert actual["rank"] == 1 and actual["outlier"]
    assert actual["deviations"][0]["name"] in ("office", "region")


def test_violated_sum_relation_is_flagged(api):
    parts = np.random.default_rng(1).lognormal(5, 1, (600, 3)).round(2)
    matrix = np.column_stack([parts, parts.sum(axis=1)])
    matrix[ROW, 3] *= 1.2
    actual = get_explanation(api, api.run_job(matrix)["id"])
    assert actual["rank"] == 1 and actual["outlier"]


@pytest.mark.parametrize("cols", [2, 3, 12, 80])
def test_expected_value_is_independent_of_cell(api, cols):
    matrix = np.random.default_rng(cols).normal(50, 3, (300, cols))
    for value in (95, 5000):
        matrix[ROW, 1] = value
        first = get_explanation(api, api.run_job(matrix)["id"])["deviations"][0]
        assert first["column"] == 1 and abs(first["expected"] - 50) < 6
        assert first["typical"] == pytest.approx(np.median(matrix[:, 1]), abs=0.1)


def test_expected_value_is_independent_of_high_leverage_row(api):
    job = api.run_job(make_subspace_matrix())["id"]
    for row in range(114, 120):
        first = get_explanation(api, job, row)["deviations"][0]
        assert abs(first["value"] - first["expected"]) > 0.05


def test_missing_values_neither_cause_nor_mask_outliers(api):
    table = replace_cell(make_invoices(), "fee", make_invoices().fee[ROW] * 10)
    is_missing = np.random.default_rng(2).random((len(table), 3)) < 0.25
    is_missing[ROW] = [False, False, True]
    for missing_mask, column in zip(is_missing.T, ["rate", "fee", "office"], strict=True):
        table[column] = table[column].mask(missing_mask)
    job = run_table_job(api, table)
    flagged, actual = api.get_column(job, "outlier"), get_explanation(api, job)
    assert actual["rank"] == 1 and flagged[ROW] and flagged.sum() <= 4
    assert "office" not in [cell["name"] for cell in actual["deviations"]]


@pytest.mark.parametrize("column", ["hours", "rate", "fee", "office"])
def test_missing_values_in_new_rows_are_not_flagged(api, column):
    new = make_invoices(seed=5, rows=300).assign(**{column: np.nan}).to_csv(index=False)
    rows = api.post(f"/v1/jobs/{run_table_job(api, make_invoices())}/score",
                    new).expect_status(200).json["rows"]
    assert sum(row["outlier"] for row in rows) <= 2


@pytest.mark.parametrize("rows, fraction", [(100, 0.02), (100, 0.08), (100, 0.25), (3000, 0.25)])
def test_placeholder_block_is_flagged_at_any_size(api, rows, fraction):
    matrix = np.random.default_rng(3).normal(20, 1.5, (rows, 5))
    count = round(rows * fraction)
    matrix[:count] = -999
    flagged = api.get_column(api.run_job(matrix)["id"], "outlier")
    assert flagged[:count].all() and flagged[count:].sum() <= 2


def test_new_row_is_flagged_for_changed_constant_but_not_later_date(api):
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(900) // 10, "D")
    table = make_invoices().assign(day=days)
    later = table[:50].assign(day=pd.Timestamp("2026-06-01")).to_csv(index=False)
    rows = api.post(f"/v1/jobs/{run_table_job(api, table)}/score",
                    later).expect_status(200).json["rows"]
    assert not any(row["outlier"] for row in rows)

    matrix = np.column_stack([np.random.default_rng(4).normal(size=(200, 3)), np.full(200, 7)])
    new = api.post(f"/v1/jobs/{api.run_job(matrix)['id']}/score", np.array([[0, 0, 0, 8.0]]),
                   explain=True).expect_status(200).json["rows"][0]
    assert new["outlier"] and new["reason_column"] == 3


def test_outliers_do_not_spread_to_rows_with_missing_values(api):
    matrix = np.random.default_rng(5).normal(50, 3, (300, 4)).round(2)
    matrix[:3, 0], matrix[3:100, 0] = [1e6, 2e6, 3e6], np.nan
    job = run_table_job(api, pd.DataFrame(matrix, columns=list("abcd")))
    assert list(np.flatnonzero(api.get_column(job, "outlier"))) == [0, 1, 2]


def test_zero_count_is_attributed_to_its_own_cell(api):
    table = make_invoices()
    actual = get_explanation(api, run_table_job(api, replace_cell(table, "hours", 0)))
    assert actual["reason"] in [f"hours is 0, where {names} suggest {table.hours[ROW]}"
                                for names in ("fee and rate", "rate and fee")]
