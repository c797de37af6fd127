"""Helpers for store and scheduler tests: long-running jobs, metrics and direct SQL access."""

import contextlib
import io
import sqlite3

import numpy as np

from support import postgres
from support.client import wait_until
from support.data import make_noise, make_subspace_matrix
from support.metrics import get_metrics
from support.server import is_sanitized

# Takes about a second, mostly in a few dozen tasks.
SLOW_PARAMS = {"alpha": 4 if is_sanitized() else 24}

# Keeps a thread busy for far longer than any test runs.
ENDLESS_PARAMS = {"alpha": "exact", "lambda": 0.01}


def make_slow_matrix():
    return make_subspace_matrix(rows=2560 if is_sanitized() else 5120, cols=32, outliers=300,
                                subspaces=8, dimension=20).astype(np.float32)


def make_endless_matrix(rows=6000):
    return make_noise(rows, 120)


def get_metric(server, name):
    return get_metrics(server.api)[f"rgraph_{name}"]


def get_job(api, job):
    return api.get(f"/v1/jobs/{job}").expect_status(200).json


def get_warnings(job):
    return {warning["code"]: warning["message"] for warning in job["result"]["warnings"]}


def wait_for_status(api, job, status):
    def get_job_if_in_status():
        state = get_job(api, job)
        assert state["status"] in (status, "queued", "running"), state
        return state["status"] == status and state
    return wait_until(get_job_if_in_status)


def start_endless_job(api, rows=6000):
    """Starts a job that runs until it is canceled, and returns it once it is running."""
    job = api.submit_job(api.upload_dataset(make_endless_matrix(rows))["id"], **ENDLESS_PARAMS)
    return wait_for_status(api, job["id"], "running")


def wait_for_checkpoint(server, tasks=1):
    wait_until(lambda: get_metric(server, "tasks_stored_total") >= tasks)


def wait_for_scores(api, job):
    """Waits for the job, asserts that it succeeded, and returns its scores."""
    finished_job = api.wait_for_job(job)
    assert finished_job["status"] == "succeeded", finished_job
    return np.load(
        io.BytesIO(api.get(f"/v1/jobs/{job}/scores", format="npy").expect_status(200).body))


def execute_sql(server, statement):
    """Executes `statement` on the server's database, and returns the selected scalar or 0."""
    if url := server.settings.get("database"):
        return int(postgres.run_query(url, statement) or 0)
    with contextlib.closing(sqlite3.connect(server.data_dir / "rgraph.db", timeout=60)) as db, db:
        return (db.execute(statement).fetchone() or [0])[0]
