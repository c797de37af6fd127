"""Request latency on an idle service, and on one whose cores are saturated."""

import itertools
import json
import re
import subprocess

import numpy as np

from bench import matrices
from bench.service import start_service
from bench.speed.harness import MIB, format_shape, time_call
from support.client import wait_until
from support.data import encode_npy

MS = 1000


def benchmark_detect(bench):
    """small matrices through /v1/detect"""
    with start_service() as client:
        for rows, cols, goal in [(20, 4, None), (200, 2_016, 50), (1_000, 64, None)]:
            matrix, _ = matrices.make_subspaces(rows, cols, count=3, dimension=min(cols // 2, 9))
            bench.report_metric(format_shape(matrix), MS * bench.time_median(
                21, client.detect, encode_npy(matrix)), "ms", max_value=goal)


def report_reads(bench, client, job, rows):
    path, dataset = f"/v1/jobs/{job['id']}", f"/v1/datasets/{job['dataset']}"
    page = {"sort": "score", "limit": 100}
    gallery = ",".join(map(str, range(0, rows, rows // 100)))
    for description, target, options, goal in [
        ("the first page of sorted scores", f"{path}/scores", page, 10),
        ("a page from the middle", f"{path}/scores", {**page, "offset": rows // 2}, 10),
        ("a page cut anew", f"{path}/scores", {**page, "contamination": 0.01}, 10),
        ("a page of outliers", f"{path}/scores", {"outliers_only": True, "limit": 100}, 10),
        ("a page with reasons", f"{path}/scores", {**page, "explain": True}, None),
        ("a page with cells", f"{path}/scores", {**page, "values": True}, None),
        ("a page of rows to fix", f"{path}/scores", {**page, "to_fix": True}, None),
        ("a search by id", f"{path}/scores", {**page, "id": "123"}, None),
        ("the histogram", f"{path}/histogram", {}, None),
        ("an explanation", f"{path}/rows/{job['result']['top'][0]['row']}", {}, None),
        ("one row's values", f"{dataset}/rows/{rows // 2}", {}, None),
        ("100 scattered rows' values", f"{dataset}/rows", {"rows": gallery}, None),
        ("the job", path, {}, None),
        ("the dataset", dataset, {}, None),
    ]:
        first = MS * time_call(client.get, target, **options)
        bench.report_metric(f"  {description} (first call {first:.1f} ms)", MS * bench.time_median(
            21, client.get, target, **options), "ms", max_value=goal)


def report_downloads(bench, client, job):
    path = f"/v1/jobs/{job['id']}"
    for description, target, options in [
        *((f"all scores as {form}", "scores", {"format": form}) for form in ("json", "csv", "npy")),
        ("all scores with reasons", "scores", {"format": "csv", "explain": True}),
        ("the graph", "graph", {}),
    ]:
        size = len(client.get(f"{path}/{target}", **options))
        elapsed = bench.time_median(3, client.get, f"{path}/{target}", **options)
        bench.report_metric(f"  {description}, {size / MIB:.1f} MiB", MS * elapsed, "ms")


def report_reviews(bench, client, path, is_outlier, max_ms):
    def send_reviews(rows):
        entries = [{"row": row, "outlier": bool(is_outlier[row])} for row in rows]
        return time_call(client.send, "PATCH", f"{path}/reviews", json.dumps({"reviews": entries}))

    def time_round(index):
        return send_reviews(rows[index::5][:10]), time_call(
            client.get, f"{path}/scores", sort="reviewed_score", unreviewed_only=True, limit=10)

    rows = np.random.default_rng(0).permutation(len(is_outlier))[:10_000].tolist()
    bench.report_metric(f"  the first {len(rows):,} reviews", MS * send_reviews(rows), "ms")
    patch_ms, page_ms = MS * np.median([time_round(index) for index in range(5)], axis=0)
    bench.report_metric("  ten more reviews", patch_ms, "ms")
    bench.report_metric("  the next page by reviewed_score", page_ms, "ms", max_value=max_ms)


def benchmark_results(bench):
    """every route that reads a finished job, at 100,000 rows and at a million"""
    with start_service() as client:
        for rows, cols in [(100_000, 128), (1_000_000, 16)]:
            matrix, is_outlier = matrices.make_subspaces(
                bench.scale_rows(rows), cols, dimension=cols // 8)
            job = client.detect(encode_npy(matrix), search="approximate")
            path = f"/v1/jobs/{job['id']}"
            print(f"  {format_shape(matrix)}")
            report_reads(bench, client, job, len(matrix))
            report_downloads(bench, client, job)
            labels = json.dumps({"labels": is_outlier.tolist()})
            elapsed = bench.time_median(3, client.post, f"{path}/evaluate", labels,
                                        "application/json")
            bench.report_metric("  evaluate", MS * elapsed, "ms")
            report_reviews(bench, client, path, is_outlier, max_ms=rows / 1000)
            bench.report_metric("  delete", MS * time_call(client.send, "DELETE", path), "ms")
        for target in ("/v1/jobs", "/v1/datasets", "/v1/service", "/livez", "/readyz", "/metrics",
                       "/openapi.json", "/"):
            bench.report_metric(f"GET {target}", MS * bench.time_median(21, client.get, target),
                                "ms")


def benchmark_new_rows(bench):
    """new images scored against a job of 10,000"""
    unseen = matrices.load_fashion(60_000)[:bench.scale_rows(1_000)]
    singles = itertools.cycle([encode_npy(row[np.newaxis]) for row in unseen])
    with start_service() as client:
        job = client.detect(encode_npy(matrices.load_fashion(bench.scale_rows(10_000))))

        def score_body(body=None):
            client.post(f"/v1/jobs/{job['id']}/score", body or next(singles))

        bench.report_metric("the first row, which loads the model", MS * time_call(score_body),
                            "ms")
        bench.report_metric("one row", MS * bench.time_median(101, score_body), "ms", max_value=10)
        bench.report_metric(f"each row of a batch of {len(unseen):,}", MS * bench.time_median(
            3, score_body, encode_npy(unseen)) / len(unseen), "ms")


def report_model(bench, client, reference, unseen):
    path, count = "/v1/models/bench", len(unseen)
    request = json.dumps({"job": client.detect(encode_npy(reference))["id"]})
    print(f"  {format_shape(reference)}")
    bench.report_metric("  publish", MS * time_call(client.send, "PUT", path, request), "ms")
    file = client.get(f"{path}/export")
    bench.report_metric(f"  export, {len(file) / MIB:.1f} MiB",
                        MS * bench.time_median(3, client.get, f"{path}/export"), "ms")
    bench.report_metric("  import", MS * time_call(client.send, "PUT", path, file), "ms")
    for description, rows, options, repeats in [
        ("one row", 1, {}, 101),
        ("one row with its reason", 1, {"explain": True}, 101),
        (f"{count:,} rows", count, {}, 3),
        (f"{count:,} rows with reasons", count, {"explain": True}, 3),
    ]:
        elapsed = bench.time_median(repeats, client.send, "POST", f"{path}/score",
                                    encode_npy(unseen[:rows]), **options)
        bench.report_metric(f"  {description}", MS * elapsed, "ms")
    bench.report_metric("  describe", MS * bench.time_median(21, client.get, path), "ms")
    bench.report_metric("  roll back", MS * time_call(client.send, "PUT", path, '{"version": 1}'),
                        "ms")
    client.server.restart()
    client.connection.close()
    bench.report_metric("  the first row after a restart",
                        MS * time_call(client.post, f"{path}/score", encode_npy(unseen[:1])), "ms")
    bench.report_metric("  delete", MS * time_call(client.send, "DELETE", path), "ms")


def benchmark_models(bench):
    """every route of a named model, with drift, on images and on narrow tables"""
    images = matrices.load_fashion(60_000)
    with start_service() as client:
        report_model(bench, client, images[:bench.scale_rows(10_000)],
                     images[-bench.scale_rows(2_000):])
        for rows in (2_000, 20_000, 200_000):
            table, _ = matrices.make_subspaces(2 * bench.scale_rows(rows), 12, dimension=3)
            report_model(bench, client, table[::2], table[1::2][:bench.scale_rows(20_000)])


def load_with_wrk(url, duration):
    """Returns the requests per second, and the 99th percentile latency in seconds."""
    output = subprocess.run(["wrk", "--threads=1", "--connections=8", f"--duration={duration}s",
                             "--latency", url], capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise SystemExit(f"calls failed under load:\n{output}")
    value, unit = re.search(r"99%\s+([\d.]+)(\w+)", output).groups()
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])
    return rate, float(value) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit]


def benchmark_busy(bench):
    """a small job and status requests while 60,000 images saturate every core"""
    with start_service() as client:
        dataset = client.upload_dataset(matrices.load_fashion(bench.scale_rows(60_000)))
        # Enough work to run for longer than the measurements.
        large = [f"/v1/jobs/{client.submit_job(dataset)['id']}" for _ in range(4)]

        def get_status(job):
            return json.loads(client.get(job))["status"]

        wait_until(lambda: get_status(large[0]) != "queued")
        body = encode_npy(matrices.load_fashion(300))
        slowest = max(time_call(client.detect, body) for _ in range(bench.scale_repeats(5)))
        bench.report_metric("a job of 300 images, at its slowest", slowest, "s", max_value=1)
        rate, p99_seconds = load_with_wrk(client.server.url + large[0],
                                          1 if bench.is_smoke_run else 5)
        bench.report_metric(f"99th percentile of {rate:,.0f} status calls a second",
                            MS * p99_seconds, "ms", max_value=10)

        unfinished = [job for job in large if get_status(job) in ("queued", "running")]
        if not unfinished:
            print("  The large jobs ended early, so the cores were not busy throughout.")
        for job in unfinished[-1:]:
            bench.report_metric("cancel", MS * time_call(client.post, f"{job}/cancel"), "ms")
