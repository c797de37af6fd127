"""One job on several workers."""

import contextlib
import dataclasses
import statistics
import time

import numpy as np

from bench import matrices
from bench.service import start_service
from bench.speed.harness import format_shape
from support.jobs import get_metric
from support.postgres import Postgres


@dataclasses.dataclass
class Run:
    seconds: float
    parallel_seconds: float
    scores: np.ndarray


def run_on_new_workers(client, dataset, database, count, search):
    """Starts new workers, so that the time includes loading the matrix on each."""
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(start_service(database=database, role="worker", threads=1))
                   for _ in range(count)]
        start = time.perf_counter()
        job = client.run_job(dataset, search=search)
        return Run(time.perf_counter() - start,
                   sum(get_metric(worker.server, "task_seconds_total") for worker in workers),
                   client.get_scores(job))


def report_scaling(bench, matrix, search, repeats):
    with Postgres() as postgres:
        database = postgres.create_database()
        with start_service(database=database, role="api") as client:
            dataset = client.upload_dataset(matrix)
            runs = [run_on_new_workers(client, dataset, database, count, search)
                    for count in (1, 2) * bench.scale_repeats(repeats)]
    one_worker_runs, two_worker_runs = runs[::2], runs[1::2]
    one, two = (statistics.median(run.seconds for run in part)
                for part in (one_worker_runs, two_worker_runs))
    bench.report_metric(f"{format_shape(matrix)}, {search}: {one:.2f} s to {two:.2f} s", one / two,
                        "times", min_value=1.8)
    bench.report_metric("largest difference in a score", max(np.abs(
        run.scores - one_worker_runs[0].scores).max() for run in two_worker_runs), max_value=1e-3)

    # By Amdahl's law, two = one * (serial + (1 - serial) / 2). On one machine, the serial fraction
    # includes the database's work and memory contention.
    timed = statistics.median(1 - run.parallel_seconds / run.seconds for run in one_worker_runs)
    implied = 2 * two / one - 1
    bench.report_metric("serial fraction, timed on one worker", timed)
    bench.report_metric("serial fraction, implied by the speed-up", implied)
    serial = max(timed, implied)
    for count in (16, 64):
        speed = 1 / (serial + (1 - serial) / count)
        bench.report_metric(f"projection for {count} workers", speed, "times")


def benchmark_nodes(bench):
    """one job on one and on two one-thread workers, through PostgreSQL"""
    for search in ("auto", "exact"):
        report_scaling(bench, matrices.load_fashion(bench.scale_rows(60_000)), search, 3)
