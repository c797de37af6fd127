"""Times uploads in every format, against a Python parser or a synced write of the same bytes."""

import gzip
import io
import json
import os
import statistics
import tempfile
import time

import numpy as np

from bench import matrices
from bench.service import start_service
from bench.speed.harness import MIB, format_shape
from support.data import encode_npy
from support.postgres import Postgres


def write_to_disk(body):
    """Returns the seconds to write and fsync `body`."""
    with tempfile.TemporaryFile(dir="/var/tmp") as file:
        start = time.perf_counter()
        file.write(body)
        file.flush()
        os.fsync(file.fileno())
        return time.perf_counter() - start


def load_text(body):
    np.loadtxt(io.BytesIO(body), delimiter=",")


def load_zipped_text(body):
    load_text(gzip.decompress(body))


def load_lines(body):
    return [json.loads(line) for line in body.splitlines()]


def encode_form(body):
    part = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="rows.npy"\r\n\r\n'
    return part + body + b"\r\n--edge--\r\n"


def generate_text_uploads(matrix):
    """Yields each format's name, body, headers, baseline function and baseline name."""
    rows = matrix.tolist()
    lines = [json.dumps(row) for row in rows]
    records = [{"id": f"row {number}", "embedding": row} for number, row in enumerate(rows)]
    csv = "\n".join(line[1:-1].replace(" ", "") for line in lines).encode()
    json_headers, csv_headers = {"Content-Type": "application/json"}, {"Content-Type": "text/csv"}
    yield "JSON", json.dumps(rows).encode(), json_headers, json.loads, "json.loads"
    yield "JSON records", json.dumps(records).encode(), json_headers, json.loads, "json.loads"
    yield ("JSON Lines", "\n".join(lines).encode(), {"Content-Type": "application/x-ndjson"},
           load_lines, "json.loads")
    yield "CSV", csv, csv_headers, load_text, "loadtxt"
    yield ("CSV in gzip", gzip.compress(csv, 1), {**csv_headers, "Content-Encoding": "gzip"},
           load_zipped_text, "loadtxt")


def generate_binary_uploads(matrix):
    """Yields each format's name, body, media type and query options."""
    yield "npy", encode_npy(matrix), "application/x-npy", {}
    yield "npy in Fortran order", encode_npy(np.asfortranarray(matrix)), "application/x-npy", {}
    yield "npy in a form", encode_form(encode_npy(matrix)), "multipart/form-data; boundary=edge", {}
    yield ("raw", matrix.tobytes(), "application/octet-stream",
           {"dtype": matrix.dtype.name, "cols": matrix.shape[1]})


def report_text(bench, client, matrix, goal):
    print(f"  {format_shape(matrix)} {matrix.dtype}")
    for name, body, headers, baseline, baseline_name in generate_text_uploads(matrix):
        service_seconds = bench.time_median(3, client.send, "POST", "/v1/datasets", body, headers)
        bench.report_metric(
            f"  {name}, {len(body) / MIB:.2f} MiB: {service_seconds * 1000:.1f} ms, "
            f"to {baseline_name}",
            service_seconds / bench.time_median(3, baseline, body), "times", max_value=goal)


def report_binary(bench, client, matrix, goal=None):
    """`goal` applies to the formats that are stored without conversion."""
    print(f"  {format_shape(matrix)} {matrix.dtype}")
    for name, body, media_type, options in generate_binary_uploads(matrix):
        service_seconds, baseline_seconds = [], []
        for _ in range(bench.scale_repeats(7)):  # interleaved, for equal disk conditions
            start = time.perf_counter()
            dataset = client.post("/v1/datasets", body, media_type, **options)
            service_seconds.append(time.perf_counter() - start)
            client.send("DELETE", f"/v1/datasets/{dataset['id']}")  # like the baseline's file
            time.sleep(0 if bench.is_smoke_run else 0.3)
            baseline_seconds.append(write_to_disk(body))
        elapsed = statistics.median(service_seconds)
        bench.report_metric(f"  {name}: {len(body) / MIB / elapsed:,.0f} MiB/s, to a synced write",
                            elapsed / statistics.median(baseline_seconds), "times",
                            max_value=goal if name in ("npy", "raw") else None)


def benchmark_uploads(bench):
    """the time of each format, stored and synced, as a ratio to its baseline's"""
    tiny = matrices.make_embeddings(100,
                                    20)  # dominated by the commit, which baselines lack
    images = matrices.load_fashion(bench.scale_rows(10_000))
    with start_service() as client:
        report_text(bench, client, tiny, goal=None)
        report_text(bench, client, images, goal=1)
        report_text(bench, client, matrices.make_embeddings(bench.scale_rows(10_000), 384), goal=1)
        report_binary(bench, client, tiny)
        report_binary(bench, client, images, goal=2)
        report_binary(bench, client, matrices.make_embeddings(bench.scale_rows(100_000), 768),
                      goal=2)
    print("  on PostgreSQL")
    with Postgres(synced=True) as postgres, start_service(
            database=postgres.create_database()) as client:
        report_binary(bench, client, images)
