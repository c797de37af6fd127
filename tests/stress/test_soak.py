"""64 clients of two owners upload every format, poll, read, score, publish, disconnect, cancel and
delete, with no 5xx reply and no resource leak."""

import collections
import concurrent.futures
import gzip
import io
import random
import re
import statistics
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from support.client import wait_until
from support.data import encode_npy, make_subspace_matrix
from support.jobs import execute_sql
from support.metrics import get_metrics
from support.raw_connection import RawConnection
from support.server import is_sanitized

CLIENTS = 64
KEYS = {"ann": "ann-s3cret", "bo": "bo-s3cret"}
MODELS = ["m0", "m1", "m2"]  # few names, so that clients replace and delete them concurrently


def make_table_csv(rows):
    """Returns a CSV file with ids, categories, dates, currency amounts and missing values."""
    rng = random.Random(0)
    lines = [f"o{row},{rng.choice(['north', 'south', 'east'])},2024-03-{1 + row % 28:02},"
             f"${rng.uniform(1, 99):.2f},{rng.choice(['', 1, 2, 3, 5, 8])}"
             for row in range(rows)]
    return "\n".join(["order_id,region,day,price,quantity", *lines]).encode()


def make_image_archive(count):
    """Returns a zip of PNG and JPEG files, labelled by directory."""
    pixels, archive = np.random.default_rng(0).integers(0, 256, (count, 12, 12), "u1"), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for index, image_pixels in enumerate(pixels):
            kind = ("png", "jpeg")[index % 2]
            with files.open(f"class{index % 3}/{index}.{kind}", "w") as file:
                Image.fromarray(image_pixels).save(file, kind)
    return archive.getvalue()


SMALL = [make_subspace_matrix(*shape) for shape in [(30, 6), (120, 20), (300, 12), (40, 4000)]]
TABLE = make_table_csv(200)
BODIES = [*map(encode_npy, SMALL), "\n".join(",".join(map(str, row)) for row in SMALL[1]).encode(),
          str(SMALL[1].tolist()).encode(), TABLE, make_image_archive(40), gzip.compress(
              encode_npy(SMALL[1])), gzip.compress(TABLE[:999]) + gzip.compress(TABLE[999:])]
LARGE = encode_npy(make_subspace_matrix(2100, 8))


class LoadClient:
    def __init__(self, server, number):
        self.server, self.key = server, list(KEYS.values())[number % len(KEYS)]
        self.rng, self.statuses = random.Random(number), collections.Counter()

    def send_request(self, expected, method, path, *body, **options):
        reply = self.server.create_client(self.key).request(method, path, *body, **options)
        self.statuses[reply.status] += 1
        assert reply.status in expected, (method, path, reply)
        return reply

    def post_and_disconnect(self, path, body):
        with RawConnection(self.server) as connection:
            connection.send_headers("POST", path, f"Authorization: Bearer {self.key}",
                                    f"Content-Length: {len(body)}").send(body)

    def use_model(self, job, body):
        """Another client may have deleted the model, or published one with other columns."""
        path = f"/v1/models/{self.rng.choice(MODELS)}"
        self.send_request({200, 201}, "PUT", path, json={"job": job})
        self.send_request({200, 400, 404}, "POST", f"{path}/score", body, explain=True)
        exported = self.send_request({200, 404}, "GET", f"{path}/export")
        if exported.status == 200 and self.rng.random() < 0.3:
            self.send_request({200, 201}, "PUT", path, exported.body,
                              headers={"Content-Type": "application/octet-stream"})
        if self.rng.random() < 0.5:
            self.send_request({204, 404}, "DELETE", path)

    def use_result(self, job, body):
        path = f"/v1/jobs/{job['id']}"
        while job["status"] != "succeeded":
            job = self.send_request({200}, "GET", path, headers={"Prefer": "wait=5"}).json
            assert job["error"] is None, job
        self.send_request({200}, "GET", path + self.rng.choice(
            ["/scores?format=csv", "/scores?explain=true", "/graph", "/rows/0"]))
        self.send_request({200}, "POST", f"{path}/score", body)
        if self.rng.random() < 0.3:
            self.use_model(job["id"], body)
        if self.rng.random() < 0.3:
            self.post_and_disconnect(f"{path}/score", body)

    def run_iteration(self):
        send_request, rng = self.send_request, self.rng
        body = LARGE if rng.random() < 0.02 else rng.choice(BODIES)
        dataset = None
        if rng.random() < 0.5:
            job = send_request({200, 202}, "POST", "/v1/detect", body,
                               headers={"Prefer": "wait=0"}).json
        else:
            dataset = send_request({201}, "POST", "/v1/datasets", body).json["id"]
            job = send_request({202}, "POST", "/v1/jobs", json={"dataset": dataset}).json
        path, action_sample = f"/v1/jobs/{job['id']}", rng.random()
        if action_sample < 0.25:
            send_request({200, 409}, "POST", f"{path}/cancel")
        elif action_sample < 0.8:
            self.use_result(job, body)
        send_request({200}, "GET", rng.choice(
            ["/v1/jobs?limit=3", "/v1/datasets?limit=3", "/v1/models", "/metrics"]))
        send_request({204}, "DELETE", path)
        if dataset:
            send_request({204}, "DELETE", f"/v1/datasets/{dataset}")


def run_client(server, number, done):
    client = LoadClient(server, number)
    try:
        while not done.wait(client.rng.uniform(0, 1)):
            client.run_iteration()
    finally:
        done.set()
    return client.statuses


def get_resident_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def test_sustained_load_causes_no_errors_or_leaks(request, start_server):
    seconds = request.config.getoption("--soak-seconds")
    server = start_server(checkpoint_seconds=0.1,
                          api_keys=[f"{name}:{key}" for name, key in KEYS.items()])
    # GIO initializes a table on the first gzip body, under a lock that ThreadSanitizer cannot see.
    server.create_client(KEYS["ann"]).try_upload(gzip.compress(b"1")).expect_status(400)
    done, samples = threading.Event(), []
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(run_client, server, n, done) for n in range(CLIENTS)]
        deadline = time.monotonic() + seconds
        try:
            while time.monotonic() < deadline and not done.wait(seconds / 100):
                samples.append((get_resident_mib(server), server.count_descriptors()))
        finally:
            done.set()
    statuses = sum((client.result() for client in clients), collections.Counter())

    for key in KEYS.values():
        for name in MODELS:
            server.create_client(key).delete(f"/v1/models/{name}")
    api = server.create_client(KEYS["ann"])
    for gauge in ("jobs_running", "job_waiters", "reserved_bytes", "datasets", "stored_bytes"):
        wait_until(lambda: get_metrics(api)[f"rgraph_{gauge}"] == 0)

    def is_only_cache_counted():  # an entry may be cached just as it is deleted
        now = get_metrics(api)
        return now["rgraph_counted_bytes"] <= now["rgraph_cache_bytes"] + 2**16

    wait_until(is_only_cache_counted)
    for table in ("jobs", "leases", "tasks", "models", "blobs", "pieces"):
        wait_until(lambda: execute_sql(server, f"SELECT COUNT(*) FROM {table}") == 0)

    quarters = [samples[len(samples) * part // 4:len(samples) * (part + 1) // 4 + 1]
                for part in range(4)]
    memory, descriptors = ([statistics.median(sample[kind] for sample in quarter)
                            for quarter in quarters] for kind in (0, 1))
    print(f"\n{statuses.total()} calls in {seconds:.0f} s: {dict(sorted(statuses.items()))}\n"
          f"by quarter: MiB {[round(item) for item in memory]}, descriptors {descriptors}")
    wait_until(lambda: server.count_descriptors() < CLIENTS)
    if not is_sanitized() and seconds >= 60:  # before that, malloc arenas are still growing
        assert memory[3] < 1.1 * memory[1] + 16
