"""The p-values of clean new rows are uniform, or conservative where scores tie, for any source."""

import numpy as np
import pytest

from support.orders import encode_csv

REFERENCE_ROWS = 1000  # half of them are held out
NEW_ROWS = 600


def make_subspace_rows(rng, count):
    bases = rng.normal(size=(3, 4, 24))
    return (np.einsum("ik,ikd->id", rng.normal(size=(count, 4)), bases[rng.integers(3, size=count)])
            + 0.05 * rng.normal(size=(count, 24)))


SOURCES = {
    "narrow": lambda rng, count: rng.normal(size=(count, 5)),
    "wide": lambda rng, count: rng.normal(size=(count, 100)),
    "low_rank": lambda rng, count: (rng.normal(size=(count, 24)) @ rng.normal(size=(24, 96))
                                    + 2 * rng.normal(size=(count, 96))),
    "heavy_tails": lambda rng, count: rng.standard_cauchy((count, 60)),
    "subspaces": make_subspace_rows,
    "categories": lambda rng, count: rng.choice(["red", "green", "blue"], (count, 20)),
    "ties": lambda rng, count: rng.choice(["red", "green", "blue"], (count, 3), p=[0.7, 0.2, 0.1]),
}


def encode_rows(rows):
    if rows.dtype.kind == "f":
        return rows
    return encode_csv([{f"c{column}": cell for column, cell in enumerate(row)} for row in rows])


def run_job(api, rows):
    return api.run_job(encode_rows(rows), *["text/csv"] * (rows.dtype.kind != "f"))["id"]


def score_rows(api, path, rows, **options):
    return api.post(f"{path}/score", encode_rows(rows), **options).expect_status(200).json


@pytest.mark.parametrize("source", SOURCES)
def test_p_values_of_clean_rows_are_uniform(api, source):
    rows = SOURCES[source](np.random.default_rng(7), REFERENCE_ROWS + NEW_ROWS)
    job = run_job(api, rows[:REFERENCE_ROWS])
    api.publish_model(job)
    for collection in ("models", "jobs"):
        reply = score_rows(api, f"/v1/{collection}/{job}", rows[REFERENCE_ROWS:])
        p_values = np.array([row["p_value"] for row in reply["rows"]])
        for rate in (0.02, 0.1, 0.5):
            tolerance = 4 * np.sqrt(rate * (1 - rate) * (2 / REFERENCE_ROWS + 1 / NEW_ROWS))
            excess = (p_values <= rate).mean() - rate
            assert excess <= tolerance, (collection, rate)
            assert source == "ties" or excess >= -tolerance, (collection, rate)


@pytest.mark.parametrize(("source", "row_count", "fault_count"),
                         [("narrow", 1000, 40), ("narrow", 300, 6), ("subspaces", 1000, 20)])
def test_faults_of_the_reference_are_flagged_in_new_rows(api, source, row_count, fault_count):
    rng = np.random.default_rng(3)
    rows = SOURCES[source](rng, row_count + NEW_ROWS)
    is_fault = np.arange(len(rows)) % (row_count // fault_count) == 0
    rows[is_fault, 0] += rng.normal(5000, 300, is_fault.sum())
    job = run_job(api, rows[:row_count])
    warning, = api.publish_model(job)["warnings"]
    assert warning["code"] == "outliers_in_reference"
    assert warning["message"].startswith(f"{fault_count} of the {row_count} reference rows are far")
    for rate in (0.004, 0.02):
        reply = score_rows(api, f"/v1/models/{job}", rows[row_count:], false_alarm_rate=rate)
        is_flagged = np.array([row["outlier"] for row in reply["rows"]])
        assert list(is_flagged) == [row["p_value"] <= rate for row in reply["rows"]]
        assert is_flagged[is_fault[row_count:]].all() and not reply["batch"]["drift"]
        assert is_flagged[~is_fault[row_count:]].mean() <= rate + 0.03


@pytest.mark.parametrize("row_count", [3, 4, 5, 7, 40])
def test_outlier_threshold_and_p_value_agree_at_every_rate(api, row_count):
    rng = np.random.default_rng(row_count)
    job = run_job(api, rng.normal(size=(row_count, 3)))
    min_p_value = api.publish_model(job)["least_p_value"]
    assert min_p_value == 1 / (row_count + 1)
    new_rows = rng.normal(size=(60, 3)) * np.geomspace(0.3, 1e4, 60)[:, None]
    for rate in (0.9 * min_p_value, min_p_value, 2 * min_p_value, 1 / 3, 0.99):
        reply = score_rows(api, f"/v1/models/{job}", new_rows, false_alarm_rate=rate)
        for row in reply["rows"]:
            assert row["outlier"] == (row["p_value"] <= rate) == (row["score"] > reply["threshold"])
    assert reply["rows"][-1]["p_value"] == min_p_value


def test_model_does_not_depend_on_the_order_of_rows_with_duplicates(api):
    rng = np.random.default_rng(0)
    rows, new_rows = rng.normal(size=(60, 4))[rng.integers(60, size=150)], rng.normal(size=(20, 4))
    replies = []
    for reference in (rows, rng.permutation(rows)):
        name = api.publish_model(run_job(api, reference))["name"]
        reply = score_rows(api, f"/v1/models/{name}", new_rows)
        replies.append([row["score"] for row in reply["rows"]])
    assert replies[0] == pytest.approx(replies[1], abs=1e-5)


def test_reason_counts_a_level_in_held_out_rows_too(api):
    """Each rare level is in one row, so some of them are only in held-out rows."""
    rng = np.random.default_rng(0)
    rare_levels = ["amber", "beige", "coral", "denim", "ebony", "fawn"]
    colours = [*rng.choice(["red", "green"], 3000), *rare_levels]
    records = [{"colour": colour, "size": round(rng.normal(), 3), "unit": "cm"}
               for colour in colours]
    records[0]["unit"] = "mm"
    job = api.run_job(encode_csv(records), "text/csv")["id"]
    api.publish_model(job)
    batch = [{"colour": colour, "size": 0.1, "unit": "cm"} for colour in [*rare_levels, "grey"]]
    rows = api.post(f"/v1/models/{job}/score", encode_csv(batch),
                    explain=True).expect_status(200).json["rows"]
    assert [row["reason"].split("which ")[1] for row in rows] == [
        *["only 1 of 3006 reference rows has"] * len(rare_levels), "no reference row has"]
