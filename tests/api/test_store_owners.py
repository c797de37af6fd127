"""Transferring data stored with auth=none to an owner."""

import subprocess

from support.client import TIMEOUT_SECONDS
from support.data import make_subspace_matrix
from support.server import BINARY, make_environment

IDEMPOTENCY_HEADERS = {"Idempotency-Key": "nightly"}


def create_job_and_models(api, seed, *models):
    """Runs a job, publishes it under each name in `models`, and returns its id."""
    job = api.wait_for_job(api.post("/v1/detect", make_subspace_matrix(seed=seed),
                                    headers=IDEMPOTENCY_HEADERS).json["id"])["id"]
    for name in models:
        api.publish_model(job, name)
    return job


def transfer_to_ann(server):
    server.stop()
    result = subprocess.run([BINARY, "--data-dir", server.data_dir, "--give-unnamed-to", "ann"],
                            env=make_environment(server.settings), capture_output=True, text=True,
                            timeout=TIMEOUT_SECONDS)
    server.start()
    return result


def test_ownership_transfer_is_atomic(start_server):
    server = start_server()
    unnamed = create_job_and_models(server.api, 0, "orders", "shared")
    server.settings["api_keys"] = ["ann:s3cret", "bo:other"]
    ann, bo = server.restart().create_client("s3cret"), server.create_client("other")
    own = create_job_and_models(ann, 1, "shared")

    rejected = transfer_to_ann(server)
    assert rejected.returncode != 0 and "model called shared" in rejected.stderr
    ann.get(f"/v1/jobs/{unnamed}").expect_problem(404)

    ann.delete("/v1/models/shared").expect_status(204)
    assert "datasets 1, jobs 1, models 2" in transfer_to_ann(server).stdout
    ann.get(f"/v1/jobs/{unnamed}/scores").expect_status(200)
    ann.post("/v1/models/orders/score", make_subspace_matrix()).expect_status(200)
    bo.get("/v1/models/orders").expect_problem(404)
    assert create_job_and_models(ann, 1) == own  # both owners had used this Idempotency-Key
