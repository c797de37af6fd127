"""Models that a release stored or exported still score new rows.

A later release may refit an old model with a new score, so scores are compared with the recorded
ones by rank. test_upgrade.py compares the models' descriptions with the recorded replies.
"""

import pytest
from scipy.stats import spearmanr

from support.releases import load_model_file, load_recording, restore_store

RELEASE = "0.2.0"
# A refitted model holds rows out, which reorders the nearly tied inliers of a batch.
MIN_RANK_CORRELATION = 0.75
# A batch starts with this many rows whose perturbation is within the reference's noise.
INLIER_COUNT = 4


@pytest.fixture(scope="module")
def upgraded_api(request, store, new_server):
    with restore_store(request, RELEASE, store, new_server) as server:
        yield server.api


@pytest.fixture(scope="module", params=["orders-v1", "orders-v2", "vectors-v1", "images-v1"])
def recorded_version(request, store):
    """One model version's record, with its exported file and its new batch."""
    record = load_recording(RELEASE, store)["models"][request.param]
    return record | {"file": load_model_file(RELEASE, f"{request.param}.rgraph"),
                     "batch": load_model_file(RELEASE, f"{record['name']}.batch")}


def score_stored_version(api, record, **options):
    return api.post(f"/v1/models/{record['name']}/score", record["batch"],
                    version=record["version"], **options).expect_status(200).json


def test_models_keep_their_names_versions_and_false_alarm_rates(upgraded_api):
    rates = {}
    for model in upgraded_api.get("/v1/models").expect_status(200).json["models"]:
        versions = upgraded_api.get(f"/v1/models/{model['name']}").expect_status(
            200).json["versions"]
        rates[model["name"], model["version"]] = {
            version["version"]: version["false_alarm_rate"] for version in versions}
    assert rates == {("orders", 2): {1: 0.01, 2: 0.08}, ("vectors", 1): {1: 0.01},
                     ("images", 1): {1: 0.1}}


def test_scores_correlate_with_recorded_scores(upgraded_api, recorded_version):
    actual_rows = score_stored_version(upgraded_api, recorded_version)["rows"]
    recorded_rows = recorded_version["reply"]["rows"]
    assert [row["id"] for row in actual_rows] == [row["id"] for row in recorded_rows]
    correlation = spearmanr([row["score"] for row in actual_rows],
                            [row["score"] for row in recorded_rows]).statistic
    assert correlation >= MIN_RANK_CORRELATION


def test_description_has_the_threshold_of_the_refitted_model(upgraded_api, recorded_version):
    threshold = score_stored_version(upgraded_api, recorded_version)["threshold"]
    versions = upgraded_api.get(f"/v1/models/{recorded_version['name']}").json["versions"]
    assert versions[-recorded_version["version"]]["threshold"] == threshold


def test_planted_outliers_are_flagged_with_reasons(upgraded_api, recorded_version):
    rows = score_stored_version(upgraded_api, recorded_version, explain=True)["rows"]
    assert all(row["outlier"] and row["reason"]
               for row in rows[-recorded_version["outlier_count"]:])
    assert sum(row["outlier"] for row in rows[:INLIER_COUNT]) <= 1


def test_inliers_get_the_recorded_suggested_labels(upgraded_api, recorded_version):
    actual_rows = score_stored_version(upgraded_api, recorded_version)["rows"]
    assert [row.get("suggested_label") for row in actual_rows[:INLIER_COUNT]] == [
        row.get("suggested_label") for row in recorded_version["reply"]["rows"][:INLIER_COUNT]]


@pytest.mark.parametrize("exporter", ["release", "current"])
def test_imported_export_scores_exactly_as_stored_model(upgraded_api, start_server,
                                                        recorded_version, exporter):
    file = recorded_version["file"] if exporter == "release" else upgraded_api.get(
        f"/v1/models/{recorded_version['name']}/export",
        version=recorded_version["version"]).expect_status(200).body
    api = start_server().api
    model = api.request("PUT", "/v1/models/imported", file, headers={
        "Content-Type": "application/octet-stream"}).expect_status(201).json
    assert model["false_alarm_rate"] == recorded_version["false_alarm_rate"]
    actual = api.post("/v1/models/imported/score", recorded_version["batch"],
                      explain=True).expect_status(200).json
    expected = score_stored_version(upgraded_api, recorded_version, explain=True)
    for member in ("threshold", "batch", "rows"):
        assert actual[member] == expected[member], member
