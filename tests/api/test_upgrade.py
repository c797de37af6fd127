"""Datasets and jobs that each release stored load unchanged. released/make.py wrote the stores."""

import json
import sqlite3
import subprocess

import numpy as np
import pytest

from support.client import wait_until
from support.data import make_subspace_matrix
from support.jobs import execute_sql, wait_for_scores
from support.releases import load_recording, restore_store
from support.server import make_environment
from support.store import corrupt_blob, expect_startup_failure

# The service computes these members on each request, so they may change between releases.
RECOMPUTED_MEMBERS = {"deviations", "reason", "reason_column"}
# A model is refitted when the score changes, which changes these members.
REFITTED_MODEL_MEMBERS = {"threshold", "bytes"}
# For tests that modify the tables of schema version 1.
only_release_0_1 = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def recording(release, store):
    return load_recording(release, store)


@pytest.fixture(scope="module")
def new_released_server(request, release, store, new_server):
    """Creates a Server, not yet started, on a copy of the release's store."""
    return lambda: restore_store(request, release, store, new_server)


@pytest.fixture(scope="module")
def upgraded_api(new_released_server):
    with new_released_server() as server:
        yield server.api


def assert_members_unchanged(old, new, location, ignored_members):
    """Asserts that `new` equals `old`, except that an object may have additional members."""
    if isinstance(old, dict):
        for key, value in old.items():
            if key not in ignored_members:
                assert_members_unchanged(value, new[key], f"{location} {key}", ignored_members)
    elif isinstance(old, list):
        assert len(new) == len(old), location
        for pair in zip(old, new, strict=True):
            assert_members_unchanged(*pair, location, ignored_members)
    else:
        assert new == old, location


def assert_replies_match_recording(api, recording):
    for path, before in recording["replies"].items():
        reply = api.get(path).expect_status(200)
        if path.endswith("/graph"):
            assert reply.text == before
            continue
        ignored_members = {"jobs": RECOMPUTED_MEMBERS, "models": REFITTED_MODEL_MEMBERS,
                           "datasets": set()}[path.split("/")[2]]
        assert_members_unchanged(json.loads(before), reply.json, path, ignored_members)


def test_stored_resources_match_recorded_replies(upgraded_api, recording):
    assert_replies_match_recording(upgraded_api, recording)
    listed = {job["id"] for job in upgraded_api.get("/v1/jobs").expect_status(200).json["jobs"]}
    assert listed >= {job["id"] for job in recording["jobs"].values()}
    assert "orders.csv" in [item["name"]
                            for item in upgraded_api.get("/v1/datasets").json["datasets"]]


@pytest.mark.parametrize("name", ["clustered", "published"])
def test_released_job_scores_new_rows(upgraded_api, recording, name):
    new = np.concatenate([make_subspace_matrix(rows=200)[:40],
                          make_subspace_matrix(rows=20, outliers=10, seed=1)[10:]])
    reply = upgraded_api.post(f"/v1/jobs/{recording['jobs'][name]['id']}/score",
                              new).expect_status(200).json
    scores = np.array([row["score"] for row in reply["rows"]])
    assert (scores[:40, None] < scores[40:]).mean() > 0.95  # the AUC
    assert [row["outlier"] for row in reply["rows"]] == list(scores > reply["threshold"])


def test_released_job_can_be_published(upgraded_api, recording):
    old_job, new = recording["jobs"]["clustered"], make_subspace_matrix(rows=200)[:40]
    new_job = upgraded_api.wait_for_job(upgraded_api.submit_job(old_job["dataset"])["id"])
    replies = []
    for job in (old_job, new_job):
        upgraded_api.publish_model(job["id"], "old")
        replies.append(upgraded_api.post("/v1/models/old/score", new).expect_status(200).json)
    assert replies[0]["rows"] == replies[1]["rows"]


def test_released_rows_have_reasons(upgraded_api, recording):
    for name in recording["jobs"].keys() - {"published", "running", "queued"}:
        top_ranked = upgraded_api.get_scores(recording["jobs"][name]["id"], sort="score", limit=1,
                                             explain=True)
        assert top_ranked["rows"][0]["reason"]


def test_released_table_job_scores_its_source_file(upgraded_api, recording):
    path = f"/v1/jobs/{recording['jobs']['filled']['id']}/score"
    rows = upgraded_api.post(path, recording["table"].replace("ré9,,", "ré9,0,")).expect_status(
        200).json["rows"]
    assert [row["id"] for row in rows] == [f"ré{number}" for number in range(60)]


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
@pytest.mark.parametrize("name, field, expected_rows", [
    ("typed", "outlier", {20, 40, 80}), ("labelled", "wrong_label", {5, 70}),
    ("archive", "wrong_label", {60}), ("archive", "outlier", {62})])
def test_new_job_on_released_dataset_flags_planted_rows(upgraded_api, recording, name, field,
                                                        expected_rows):
    job = upgraded_api.wait_for_job(
        upgraded_api.submit_job(recording["jobs"][name]["dataset"])["id"])
    flagged_rows = {row["row"] for row in upgraded_api.get_scores(job["id"])["rows"] if row[field]}
    assert expected_rows <= flagged_rows and len(flagged_rows) <= len(expected_rows) + 4


def test_released_dataset_accepts_new_job(upgraded_api, recording):
    scores = wait_for_scores(upgraded_api,
                             upgraded_api.submit_job(recording["jobs"]["dropped"]["dataset"])["id"])
    assert list(np.flatnonzero(np.isnan(scores))) == [9]
    assert set(np.argsort(-scores)[:2]) == {58, 59}


@pytest.mark.parametrize("name", ["running", "queued"])
def test_unfinished_job_completes(upgraded_api, recording, name):
    scores = wait_for_scores(upgraded_api, recording["jobs"][name]["id"])
    assert len(scores) == 2500 and np.isfinite(scores).all()


def cancel_unfinished_jobs(server):
    execute_sql(server,
                "UPDATE jobs SET status = 'canceled', finished_at = 1 WHERE finished_at IS NULL")
    return server


@only_release_0_1
def test_corruption_is_detected_after_migration(new_released_server, recording):
    first, second, third = (recording["jobs"][name]
                            for name in ("clustered", "published", "images"))
    server = cancel_unfinished_jobs(new_released_server())
    execute_sql(server, f"UPDATE datasets SET description = '{{' WHERE id = '{third['dataset']}'")
    with server:
        corrupt_blob(server, "matrix", first["dataset"], 100)
        corrupt_blob(server, "result", second["id"], 500)
        server.api.get(f"/v1/datasets/{first['dataset']}/rows/1").expect_problem(
            500, first["dataset"])
        server.api.get(f"/v1/jobs/{second['id']}/scores").expect_problem(
            500, second["id"], "damaged")
        server.api.get(f"/v1/datasets/{third['dataset']}").expect_problem(500, third["dataset"])
        server.api.get(f"/v1/jobs/{first['id']}/scores").expect_status(200)


def block_last_migration_step(server, store):
    """Returns a predicate for the migration being blocked, and the SQL that removes the trigger."""
    if store == "sqlite":
        execute_sql(
            server, "CREATE TRIGGER stall AFTER UPDATE OF params ON jobs BEGIN SELECT COUNT(*) FROM"
                    " (WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n);"
                    " END")
        return lambda: server.get_cpu_seconds() > 0.7, "DROP TRIGGER stall"
    execute_sql(
        server, "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS"
                " 'BEGIN PERFORM pg_sleep(600); END';"
                " CREATE TRIGGER stall AFTER UPDATE OF params ON jobs EXECUTE FUNCTION stall()")
    sleeping_backends = ("FROM pg_stat_activity"
                         " WHERE wait_event = 'PgSleep' AND datname = current_database()")
    return (
        lambda: execute_sql(server, f"SELECT COUNT(*) {sleeping_backends}"),
        f"SELECT COUNT(pg_terminate_backend(pid)) {sleeping_backends}; DROP TRIGGER stall ON jobs")


@only_release_0_1
def test_killed_migration_loses_no_data(new_released_server, store, recording):
    server = cancel_unfinished_jobs(new_released_server())
    is_blocked, undo = block_last_migration_step(server, store)
    server.process = subprocess.Popen(
        [*server.command, "--listen", "127.0.0.1:0", "--data-dir", server.data_dir],
        env=make_environment(server.settings), stderr=subprocess.DEVNULL)
    try:
        wait_until(is_blocked)
    finally:
        server.kill()
    execute_sql(server, undo)
    assert execute_sql(server, "SELECT version FROM rgraph_schema") == 1
    with server:
        assert_replies_match_recording(server.api, recording)


def test_garbage_collection_query_of_0_1_0_fails_on_current_schema(server):
    """A 0.1.0 node that is still running would otherwise delete metadata and model blobs."""
    with pytest.raises((sqlite3.OperationalError, subprocess.CalledProcessError)):
        execute_sql(server, "SELECT COUNT(*) FROM blobs WHERE dataset IS NULL AND job IS NULL")


def test_newer_schema_is_rejected_with_release_version(start_server):
    server = start_server()
    server.stop()
    execute_sql(server, "UPDATE rgraph_schema SET version = 99, written_by = '7.1.0'")
    assert "later release, rgraphd 7.1.0. It has schema version 99" in expect_startup_failure(
        server)
    assert execute_sql(server, "SELECT version FROM rgraph_schema") == 99
