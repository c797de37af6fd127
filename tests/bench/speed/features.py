"""Times each feature of a table through HTTP, the Python client and the program."""

import json
import tempfile
from pathlib import Path

import rgraph

from bench.service import start_service
from bench.speed.clients import run_command
from bench.speed.harness import time_call
from bench.speed.tables import make_orders
from support.server import BINARY

REVIEWED_ROWS = range(10)
NEXT_PAGE = {"sort": "reviewed_score", "unreviewed_only": True, "limit": 10}


def write_inputs(directory, row_count):
    """Writes orders with 1% of wrong totals as CSV and Parquet, and a tenth as many new ones."""
    frame = make_orders(row_count + row_count // 10)
    frame.loc[::100, "total"] *= 10
    frame[:row_count].to_csv(directory / "table.csv", index=False)
    frame[:row_count].to_parquet(directory / "table.parquet")
    frame[row_count:].to_csv(directory / "new.csv", index=False)


def time_http(service, directory):
    jobs = []

    def detect(name):
        body = (directory / name).read_bytes()
        jobs.append(service.wait_for_job(
            service.post("/v1/detect", body, "application/octet-stream"))["id"])

    def review():
        reviews = [{"row": row, "outlier": row == 0} for row in REVIEWED_ROWS]
        service.send("PATCH", f"/v1/jobs/{jobs[0]}/reviews", json.dumps({"reviews": reviews}))
        service.get(f"/v1/jobs/{jobs[0]}/scores", **NEXT_PAGE)

    return {
        "detect, CSV": time_call(detect, "table.csv"),
        "detect, Parquet": time_call(detect, "table.parquet"),
        "cells": time_call(service.get, f"/v1/jobs/{jobs[0]}/cells"),
        "corrected": time_call(service.get, f"/v1/jobs/{jobs[0]}/corrected"),
        "reviews and the next page": time_call(review),
        "a model": time_call(service.send, "PUT", "/v1/models/http", json.dumps({"job": jobs[0]})),
        "new rows": time_call(service.post, "/v1/models/http/score",
                              (directory / "new.csv").read_bytes(), "text/csv", explain=True),
    }


def time_client(client, directory):
    jobs = []

    def detect(name):
        jobs.append(client.detect(directory / name, progress=False))

    def review():
        jobs[0].review({row: row == 0 for row in REVIEWED_ROWS})
        jobs[0].get_scores(**NEXT_PAGE)

    return {
        "detect, CSV": time_call(detect, "table.csv"),
        "detect, Parquet": time_call(detect, "table.parquet"),
        "cells": time_call(jobs[0].get_cells),
        "corrected": time_call(jobs[0].get_corrected),
        "reviews and the next page": time_call(review),
        "a model": time_call(client.publish, "client", jobs[0]),
        "new rows": time_call(client.score, "client", directory / "new.csv"),
    }


def time_program(directory):
    """The program keeps no job, so it has no reviews, and each time includes a detection."""
    def time_command(*arguments):
        # Status 3 is a batch that did not pass.
        return time_call(run_command, BINARY.with_name("rgraph"), *arguments, statuses=(0, 3))

    table, model = directory / "table.csv", directory / "model.rgraph"
    return {
        "detect, CSV": time_command("detect", table),
        "detect, Parquet": time_command("detect", directory / "table.parquet"),
        "cells": time_command("detect", table, "--cells", directory / "cells.csv"),
        "corrected": time_command("detect", table, "--corrected", directory / "corrected.csv"),
        "a model": time_command("fit", table, "--output", model),
        "new rows": time_command("score", model, directory / "new.csv"),
    }


def benchmark_features(bench):
    """milliseconds for each feature of a mixed table: HTTP, the client and the program"""
    for row_count in (1_000, bench.scale_rows(20_000), bench.scale_rows(200_000)):
        with (tempfile.TemporaryDirectory(dir="/var/tmp") as name, start_service() as service,
              rgraph.Client(service.server.url) as client):
            write_inputs(directory := Path(name), row_count)
            timings = (time_http(service, directory), time_client(client, directory),
                       time_program(directory))
        print(f"  {f'{row_count:,} x 20':30}{'HTTP':>10}{'client':>10}{'program':>10}")
        for feature in timings[0]:
            print(f"    {feature:28}", *(
                f"{1000 * seconds[feature]:10,.0f}" for seconds in timings if feature in seconds),
                sep="", flush=True)
