"""Times the program rgraph, and the Python client against curl."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rgraph

from bench.service import start_service
from bench.speed.harness import time_call
from support.data import make_subspace_matrix
from support.orders import make_orders
from support.server import BINARY


def run_command(*command, statuses=(0,)):
    process = subprocess.run(command, check=False, stdout=subprocess.PIPE)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, command)
    return process.stdout


def generate_inputs(bench):
    """Yields a description, the data, a file of it, and the number of repeats."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        for row_count, repeats in [(1000, 31), (bench.scale_rows(200_000), 7)]:
            frame, path = pd.DataFrame(make_orders(row_count)), Path(directory, "orders.csv")
            frame.to_csv(path, index=False)
            yield f"{row_count:,} orders", frame, path, bench.scale_repeats(repeats)
        matrix = make_subspace_matrix(bench.scale_rows(50_000), 128, 500, 20, 8).astype(np.float32)
        np.save(path := Path(directory, "matrix.npy"), matrix)
        yield f"{len(matrix):,} x 128 matrix", matrix, path, bench.scale_repeats(7)


def time_alternately(repeats, *functions):
    """Returns each function's median seconds. Alternating spreads any other load evenly."""
    return np.median([[time_call(function) for function in functions] for _ in range(repeats)], 0)


def detect_with_curl(url, path):
    curl = ["curl", "-sS", "--fail", "-H", "Prefer: wait=50"]
    job = json.loads(run_command(*curl, "--data-binary", f"@{path}", f"{url}/v1/detect"))["id"]
    run_command(*curl, f"{url}/v1/jobs/{job}/scores?format=csv")
    run_command(*curl, "-X", "DELETE", f"{url}/v1/jobs/{job}")


def detect_with_client(client, data):
    with client.detect(data, progress=False) as job:
        return job.scores


def benchmark_program(bench):
    """rgraph detect, from its start to its exit, against curl and a running service"""
    with start_service() as service:
        for name, _, path, repeats in generate_inputs(bench):
            program, curl = time_alternately(
                repeats, lambda: run_command(BINARY.with_name("rgraph"), "detect", path),
                lambda: detect_with_curl(service.server.url, path))
            bench.report_metric(f"{name}, {program / curl:.2f} times curl", 1000 * program, "ms",
                                max_value=50 if name == "1,000 orders" else None)


def benchmark_client(bench):
    """The Python client's upload, job, scores and deletion, against the same with curl"""
    with start_service() as service, rgraph.Client(service.server.url) as client:
        for name, data, path, repeats in generate_inputs(bench):
            curl, from_file, from_memory = time_alternately(
                repeats, lambda: detect_with_curl(service.server.url, path),
                lambda: detect_with_client(client, path), lambda: detect_with_client(client, data))
            for source, seconds in [("a file", from_file), ("memory", from_memory)]:
                bench.report_metric(f"{name} from {source}, {1000 * seconds:,.0f} ms, to curl",
                                    seconds / curl, "times", max_value=1.2)
