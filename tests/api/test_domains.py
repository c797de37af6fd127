"""Placeholders, dates, categories and long tails, in fitted and in new rows."""

import numpy as np
import pandas as pd
import pytest

ROWS = 1000


def make_readings(rng, **columns):
    return pd.DataFrame({"level": rng.normal(20, 2, ROWS).round(2),
                         "flow": rng.uniform(0, 9, ROWS).round(2), **columns})


def run_table(api, table):
    """Returns the job and its flagged rows."""
    job = api.run_job(table.to_csv(index=False))
    return job, list(np.flatnonzero(api.get_column(job["id"], "outlier")))


def score_table(api, job, table):
    return api.post(f"/v1/jobs/{job['id']}/score", table.to_csv(index=False),
                    explain=True).expect_status(200).json["rows"]


def get_placeholders(job):
    return [(warning["column"], warning["value"], warning["rows"])
            for warning in job["result"]["warnings"] if warning["code"] == "placeholder_values"]


@pytest.mark.parametrize("placeholder, count",
                         [(-999, 5), (-999, 70), (-999, 800), (9999, 200), (0, 100), (-1, 100)])
@pytest.mark.cpu_intensive
def test_placeholder_is_reported_and_hides_no_error(api, placeholder, count):
    rng = np.random.default_rng(0)
    weight = rng.normal(50, 5, ROWS).round(1)
    weight[0], weight[1:count + 1] = 150, placeholder
    job, flagged = run_table(api, make_readings(rng, weight=weight))
    assert get_placeholders(job) == [(2, placeholder, count)]
    assert flagged == list(range(count + 1 if count == 5 else 1))
    for row in (0, 1) if count == 5 else (0,):
        first = api.get(f"/v1/jobs/{job['id']}/rows/{row}").json["deviations"][0]
        assert first["name"] == "weight" and 40 < first["expected"] < 60


def test_honest_zeros_caps_modes_and_codes_stay_values(api):
    rng = np.random.default_rng(1)
    job, flagged = run_table(api, pd.DataFrame({
        "tip": np.where(rng.random(ROWS) < 0.2, 0, rng.lognormal(1, 0.6, ROWS).round(2)),
        "fee": rng.choice([0, 4.99, 9.99], ROWS),
        "capped": np.minimum(rng.lognormal(3, 1, ROWS), 100).round(1),
        "size": np.where(rng.random(ROWS) < 0.2, rng.integers(500, 503, ROWS),
                         rng.integers(1, 30, ROWS)),
        "change": rng.normal(4, 2, ROWS).round(),
    }))
    assert not get_placeholders(job) and len(flagged) <= 2


@pytest.mark.parametrize("plans, expected", [
    (["free", "paid"], []), ([0, 1], []), (["paid", "paid"], [(2, 0, 200)])])
def test_zero_that_another_column_determines_is_a_value(api, plans, expected):
    rng, is_paid = np.random.default_rng(1), np.arange(ROWS) % 5 > 0
    job, flagged = run_table(api, make_readings(
        rng, fee=is_paid * rng.normal(10, 0.5, ROWS).round(2), plan=np.take(plans, is_paid)))
    assert get_placeholders(job) == expected and len(flagged) <= 2


def make_shipments(seed, start):
    rng = np.random.default_rng(seed)
    day = rng.integers(0, 90, ROWS)
    placed = pd.Timestamp(start) + pd.to_timedelta(
        day * 86400 + rng.normal(9 * 3600, 3000, ROWS).round(), "s")
    shipped = placed.normalize() + pd.to_timedelta(rng.integers(1, 5, ROWS), "D")
    return make_readings(rng, season=(day / 9 + rng.normal(0, 0.3, ROWS)).round(1), placed=placed,
                         shipped=shipped, exported=pd.Timestamp(start) + pd.Timedelta(days=100))


def corrupt_dates(table):
    """Returns the columns that may be named for each of the first rows."""
    table.loc[0, "shipped"] -= pd.Timedelta(days=40)
    table.loc[1, "shipped"] = table.placed[1].normalize() - pd.Timedelta(days=1)
    table.loc[2, "placed"] = table.placed[2].normalize() + pd.Timedelta("23:30:00")
    table.loc[3, "placed"] = pd.Timestamp("1970-01-01")
    table.loc[4, "shipped"] = pd.Timestamp("2204-01-01")
    return [{"placed", "shipped"}, {"placed", "shipped"}, {"placed"}, {"placed"}, {"shipped"}]


def test_intervals_and_times_are_judged_in_fitted_and_later_rows(api):
    table, later = make_shipments(0, "2024-01-01"), make_shipments(1, "2025-06-01")
    table.loc[10:100, ["placed", "shipped"]] = pd.NaT
    corrupt_dates(table)
    expected_columns = corrupt_dates(later)
    job, _ = run_table(api, table)
    fitted_rows = api.get_scores(job["id"], explain=True)["rows"]
    later_rows = score_table(api, job, later)
    for rows in (fitted_rows, later_rows):
        assert all(row["outlier"] and row["reason_column"] in columns
                   for row, columns in zip(rows, expected_columns, strict=False))
        assert sum(row["outlier"] for row in rows[5:]) <= 1
    p_values = [row["p_value"] for row in later_rows[5:]]
    assert np.quantile(p_values, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.07)


def test_date_placeholder_is_reported(api):
    table = make_shipments(0, "2024-01-01").astype({"shipped": str})
    table.loc[:299, "shipped"] = "9999-12-31"
    job, flagged = run_table(api, table)
    assert get_placeholders(job) == [(4, "9999-12-31", 300)] and len(flagged) <= 1


def test_float32_rounding_of_new_rows_is_no_change(api):
    rng = np.random.default_rng(2)
    table = make_readings(rng, constant=0.19, rate=rng.choice([0.1, 0.2, 0.7], ROWS))
    job, _ = run_table(api, table)
    new = table[:100].assign(level=table.level[:100] + 0.001)
    exact, rounded = (score_table(api, job, batch)
                      for batch in (new, new.astype("f4").astype(float)))
    assert [row["outlier"] for row in rounded] == [row["outlier"] for row in exact]


def test_consistent_categories_are_not_flagged(api):
    rng = np.random.default_rng(3)
    flight = rng.integers(60, size=ROWS)
    schedule = pd.DataFrame({name: [f"{name}-{index}x" for index in flight] for name in "abcd"})
    schedule["source"] = [f"site-{index}x" for index in rng.integers(25, size=ROWS)]
    assert run_table(api, schedule)[1] == []
    status = rng.choice(["shipped", "open", "returned"], ROWS, p=[0.7, 0.2, 0.1])
    assert run_table(api, pd.DataFrame({"order_id": range(ROWS), "status": status}))[1] == []


def test_lone_level_is_flagged_but_not_a_shared_one(api):
    rng = np.random.default_rng(4)
    party, status = rng.choice(["Left", "Right"], ROWS), rng.choice(["shipped", "open"], ROWS)
    party[1:13], status[0] = "Other", "shiped"
    assert run_table(api, make_readings(rng, party=party, status=status))[1] == [0]


@pytest.mark.parametrize("draw", [
    lambda rng, shape: -rng.lognormal(5, 1.5, shape),
    lambda rng, shape: rng.choice([-1, 1], shape) * rng.lognormal(5, 2, shape),
    lambda rng, shape: rng.standard_cauchy(shape),
], ids=["negative", "both signs", "cauchy"])
def test_long_tails_of_either_sign_are_not_flagged(api, draw):
    job = api.run_job(draw(np.random.default_rng(5), (ROWS, 4)))
    assert job["result"]["outliers"] <= ROWS / 100


def draw_checkboxes(rng, count, rate):
    """Binary columns, and a last one for the rows that have none of them."""
    boxes = rng.random((ROWS, count)) < rate
    return np.c_[boxes, ~boxes.any(axis=1)].astype(int)


def draw_panel(rng, years):
    """A size that spans decades, and its trend over the years."""
    trend = rng.normal(size=(ROWS, 1)) * np.linspace(-0.3, 0.3, years)
    return np.exp(rng.normal(10, 2, (ROWS, 1)) + trend + rng.normal(0, 0.02, trend.shape)).round()


@pytest.mark.parametrize("draw, max_fraction", [
    (lambda rng: draw_checkboxes(rng, 10, 0.1)[:, :-1], 0.01),
    (lambda rng: draw_checkboxes(rng, 5, 0.25), 0.01),
    (lambda rng: draw_checkboxes(rng, 80, 0.02)[:, :-1], 0.01),
    (lambda rng: np.c_[np.eye(5)[rng.choice(5, ROWS, p=[0.5, 0.3, 0.16, 0.02, 0.02])],
                       rng.normal(size=ROWS)], 0.01),
    (lambda rng: np.where(rng.random((ROWS, 10)) < [1, 1, *[0.03] * 8],
                          rng.normal(50, 9, (ROWS, 10)), np.nan), 0.01),
    (lambda rng: draw_panel(rng, 30), 0.06),
    (lambda rng: draw_panel(rng, 60), 0.06),
    (lambda rng: rng.lognormal(rng.normal(10, 1, (ROWS, 1)), 0.7, (ROWS, 100)).round(), 0.06),
], ids=["rows of zeros", "none of these", "baskets", "dummies", "mostly missing", "panel",
        "wide panel", "noisy wide panel"])
def test_clean_table_with_few_degrees_of_freedom_is_not_flagged_in_bulk(api, draw, max_fraction):
    table = pd.DataFrame(draw(np.random.default_rng(6))).add_prefix("x")
    assert len(run_table(api, table)[1]) <= max_fraction * ROWS


def test_zero_among_other_small_values_is_not_a_placeholder(api):
    rng = np.random.default_rng(7)
    ages = np.r_[0, 0, 0, 0, 1, 1, 2, 3, 5, 6, 9, rng.normal(40, 7, ROWS - 11).round()]
    assert not get_placeholders(run_table(api, make_readings(rng, age=ages))[0])
