"""A date that is far from the other dates of its column is wrong, in fitted and in new rows."""

import numpy as np
import pytest

from support.orders import encode_csv

START = np.datetime64("2024-01-01")


def encode_days(days):
    levels = np.random.default_rng(len(days)).normal(20, 2, len(days)).round(2)
    return encode_csv([{"day": START + np.timedelta64(int(day), "D"), "level": level}
                       for day, level in zip(days, levels, strict=True)])


def list_wrong_dates(reply):
    return [row["row"] for row in reply["rows"]
            if row["outlier"] and any(cell["name"] == "day" for cell in row["cell_errors"])]


def draw_days(first, end, count):
    return np.random.default_rng(count).integers(first, end, count)


@pytest.mark.parametrize(("days", "expected_rows"), [
    pytest.param([670, -200, *draw_days(0, 365, 600)], [0, 1], id="beyond a period"),
    pytest.param([420, *draw_days(0, 365, 600)], [], id="near a period"),
    pytest.param([*draw_days(600, 610, 15), *draw_days(0, 365, 600)], [], id="after a pause"),
    pytest.param(-np.random.default_rng(0).exponential(300, 600), [], id="long tail"),
    pytest.param([365 * 6, *365 * draw_days(0, 5, 600)], [], id="yearly"),
])
def test_fitted_dates(api, days, expected_rows):
    job = api.run_job(encode_days(days), "text/csv")["id"]
    assert list_wrong_dates(api.get_scores(job, explain=True)) == expected_rows


@pytest.fixture(scope="module")
def year_job(api):
    return api.run_job(encode_days(draw_days(0, 365, 600)), "text/csv")["id"]


@pytest.mark.parametrize(("days", "expected_rows"), [
    pytest.param([3650, 1100, -300, *draw_days(366, 373, 100)], [0, 1, 2], id="beyond the batch"),
    pytest.param([100, 800, 1200, *draw_days(1100, 1107, 100)], [], id="near the batch"),
    pytest.param(draw_days(3000, 3007, 100), [], id="years later"),
    pytest.param(draw_days(-300, -200, 100), [], id="earlier"),
    pytest.param([3000], [], id="one row"),
])
def test_new_dates(api, year_job, days, expected_rows):
    reply = api.post(f"/v1/jobs/{year_job}/score", encode_days(days), explain=True)
    assert list_wrong_dates(reply.expect_status(200).json) == expected_rows
