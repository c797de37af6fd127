"""End-to-end job times, in units of the float32 product of the matrix with its transpose."""

import dataclasses
import statistics
import subprocess
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

from bench import matrices
from bench.service import JobFailedError, start_service
from bench.speed.harness import MIB, format_shape, time_all_pairs_product, time_call
from support.data import encode_npy


@dataclasses.dataclass
class Timing:
    seconds: float
    products: float
    peak_memory: int
    result: dict
    scores: np.ndarray


def time_job(matrix, repeats=1, **params):
    """Times upload plus job on a new service, between two runs of the reference product. Each
    repeat rotates the rows, and the last uses the original order."""
    times, product_seconds, finished = [], [time_all_pairs_product(matrix)], []
    with start_service() as client:
        for shift in reversed(range(repeats)):
            body = encode_npy(np.roll(matrix, 37 * shift, axis=0))
            times.append(time_call(lambda: finished.append(client.detect(body, **params))))
            product_seconds.append(time_all_pairs_product(matrix))
        median_seconds = statistics.median(times)
        return Timing(median_seconds, median_seconds / statistics.median(product_seconds),
                      client.server.get_peak_memory(), finished[-1]["result"],
                      client.get_scores(finished[-1]))


def report_job(bench, kind, matrix, goal, repeats=1, search="exact"):
    timing = time_job(matrix, bench.scale_repeats(repeats), search=search)
    description = f"{format_shape(matrix)} {kind}"
    max_mib = 512 + (12 * matrix.size + 500 * len(matrix)) // MIB
    bench.report_metric(f"{description}: {timing.seconds:.2f} s", timing.products, "products",
                        max_value=goal)
    bench.report_metric(f"{description}: peak memory", timing.peak_memory / MIB, "MiB",
                        max_value=max_mib)
    return timing


def benchmark_small(bench):
    """10,000 images, against scikit-learn's LOF"""
    matrix = matrices.load_fashion(bench.scale_rows(10_000))
    service_seconds = report_job(bench, "images", matrix, 0.8, repeats=7).seconds
    baseline = bench.time_median(3, LocalOutlierFactor(n_jobs=-1).fit, matrix.astype(np.float32))
    bench.report_metric(f"speed against LOF's {baseline:.2f} s", baseline / service_seconds,
                        "times", min_value=3.5)


def benchmark_wide(bench):
    """exact search on 60,000 images"""
    report_job(bench, "images", matrices.load_fashion(bench.scale_rows(60_000)), 0.45)


def benchmark_tall(bench):
    """exact search on 100,000 rows near subspaces"""
    matrix, is_outlier = matrices.make_subspaces(bench.scale_rows(100_000), 128)
    timing = report_job(bench, "subspaces", matrix, 0.5)
    bench.report_metric("AUC", roc_auc_score(is_outlier, timing.scores), min_value=0.999)


def benchmark_shapes(bench):
    """exact search on odd sizes, few and many columns, flat spectra, pure noise and a table"""
    for rows, cols in [(23_457, 301), (7_001, 4_099), (50_003, 37)]:
        matrix, _ = matrices.make_subspaces(bench.scale_rows(rows), cols)
        report_job(bench, "subspaces", matrix, 1.5, repeats=3)
    report_job(bench, "subspaces", matrices.make_subspaces(
        bench.scale_rows(8_000), 2_048, 30, 12, 0.2)[0], 1.5, repeats=3)
    report_job(bench, "falling spectrum",
               matrices.make_decaying_spectrum(bench.scale_rows(25_000), 512), 1, repeats=3)
    for rows, cols in [(20_000, 768), (40_000, 384), (10_000, 3_072)]:
        report_job(bench, "embeddings", matrices.make_embeddings(bench.scale_rows(rows), cols), 1.5,
                   repeats=3)
    report_job(bench, "parallel embeddings",
               matrices.make_anisotropic_embeddings(bench.scale_rows(20_000), 768), 1.5, 3)
    report_job(bench, "pure noise", matrices.make_noise(bench.scale_rows(20_000), 256), 1.5)
    report_job(bench, "table", matrices.make_table(bench.scale_rows(100_000), 12)[0], 1.5)


def benchmark_million(bench):
    """a million rows with default settings, which search approximately"""
    matrix, is_outlier = matrices.make_subspaces(bench.scale_rows(1_000_000), 128)
    timing = report_job(bench, "subspaces", matrix, 0.011, search="auto")
    bench.report_metric("AUC", roc_auc_score(is_outlier, timing.scores), min_value=0.995)
    tenth = time_job(matrix[:len(matrix) // 10]).seconds
    bench.report_metric(f"time against a tenth of the rows, at {tenth:.2f} s",
                        timing.seconds / tenth, "times", max_value=14)


def benchmark_narrow(bench):
    """tables with few columns, against Isolation Forest"""
    for kind, matrix in [("readings", matrices.make_table(bench.scale_rows(300_000), 10)[0]),
                         ("readings", matrices.make_table(bench.scale_rows(50_000), 9)[0]),
                         ("pure noise", matrices.make_noise(bench.scale_rows(300_000), 10)),
                         ("readings", matrices.make_table(bench.scale_rows(100_000), 30)[0])]:
        baseline = time_call(lambda: IsolationForest(n_jobs=-1).fit(matrix).score_samples(matrix))
        service_seconds = time_job(matrix).seconds
        bench.report_metric(
            f"{format_shape(matrix)} {kind}: {service_seconds:.2f} s against {baseline:.2f} s",
            service_seconds / baseline, "times", max_value=1)


def benchmark_ties(bench):
    """equidistant rows, against random rows"""
    matrix = matrices.make_equidistant_rows(bench.scale_rows(1_000))
    tied, baseline_seconds = (time_job(m, bench.scale_repeats(3)).seconds
                              for m in (matrix, matrices.make_noise(*matrix.shape)))
    bench.report_metric(f"{format_shape(matrix)}: {tied:.2f} s against {baseline_seconds:.2f} s",
                        tied / baseline_seconds, "times", max_value=4)


def benchmark_approximate(bench):
    """the default search against the exact one"""
    for kind, matrix, goal in [
        ("images", matrices.load_fashion(bench.scale_rows(60_000)), 0.12),
        ("embeddings", matrices.make_decaying_spectrum(bench.scale_rows(50_000), 384), 0.25),
    ]:
        default = report_job(bench, kind, matrix, goal, repeats=3, search="auto")
        exact = time_job(matrix, search="exact")
        bench.report_metric(f"  exact search: {exact.seconds:.2f} s", exact.products, "products")
        bench.report_metric("  rank correlation", spearmanr(exact.scores, default.scores)[0],
                            min_value=0.99)
        first_rows = [np.argsort(-timing.scores)[:100] for timing in (exact, default)]
        bench.report_metric("  of its first 100 rows, among the default's",
                            len(np.intersect1d(*first_rows)), min_value=95)


def benchmark_growth(bench):
    """default jobs on ten times the rows of pure noise, which has no near partitions"""
    for cols in (20, 100):
        matrix = matrices.make_noise(bench.scale_rows(100_000), cols)
        few, many = (time_job(part).seconds for part in (matrix[:len(matrix) // 10], matrix))
        bench.report_metric(f"{few:.2f} s to {many:.2f} s at {format_shape(matrix)}", many / few,
                            "times", max_value=14)


def benchmark_settings(bench):
    """other parameters, against the defaults on the same data"""
    variants = [("alpha", 20), ("alpha", "exact"), ("lambda", 0.5), ("lambda", 1),
                ("steps", 10_000), ("clusters", "auto"), ("search", "approximate"),
                *(("method", method) for method in ("rgraph", "l1", "cop", "tsc"))]
    for kind, matrix in [("images", matrices.load_fashion(bench.scale_rows(5_000))),
                         ("subspaces", matrices.make_subspaces(bench.scale_rows(10_000), 128)[0])]:
        with start_service(max_job_seconds=60) as client:
            dataset = client.upload_dataset(matrix)
            default = bench.time_median(3, client.run_job, dataset)
            bench.report_metric(f"{format_shape(matrix)} {kind}, defaults", default, "s")
            for name, value in variants:
                try:
                    elapsed = time_call(client.run_job, dataset, **{name: value})
                    bench.report_metric(f"  {name}={value}: {elapsed:.2f} s", elapsed / default,
                                        "times")
                except JobFailedError as failure:
                    print(f"    {name}={value}: {failure}")


def benchmark_clusters(bench):
    """the overhead of clustering on a job of 100,000 rows"""
    matrix, _ = matrices.make_subspaces(bench.scale_rows(100_000), 128)
    with start_service() as client:
        dataset = client.upload_dataset(matrix)
        plain = time_call(client.run_job, dataset)
        for count in (50, "auto"):
            added = time_call(client.run_job, dataset, clusters=count) - plain
            bench.report_metric(f"clusters={count} adds {added:.2f} s to {plain:.2f} s",
                                added / plain, "jobs", max_value=1)


def run_peer(bench, script, matrix, *arguments):
    """Runs a script in the peers' interpreter, and returns its seconds by name."""
    command = [bench.peers, "-I", "-W", "ignore", Path(__file__).with_name(script), *arguments]
    lines = subprocess.check_output(command, input=encode_npy(matrix)).decode().splitlines()
    return {name: float(seconds) for name, seconds in (line.split("\t") for line in lines)}


def benchmark_faiss(bench):
    """whole default jobs, against faiss finding 20 neighbours of each row at a recall of 0.95"""
    for matrix in [matrices.load_fashion(bench.scale_rows(60_000)),
                   matrices.make_decaying_spectrum(bench.scale_rows(50_000), 384),
                   matrices.make_subspaces(bench.scale_rows(100_000), 128)[0]]:
        service_seconds = time_job(matrix).seconds
        baselines = run_peer(bench, "faiss_baseline.py", matrix)
        bench.report_metric(f"{format_shape(matrix)}: {service_seconds:.2f} s against the fastest",
                            service_seconds / min(baselines.values()), "times", max_value=0.5)
        for index, seconds in baselines.items():
            bench.report_metric(f"  {index}", seconds, "s")


def benchmark_pyod(bench):
    """images, against PyOD's RGraph and its common detectors"""
    for rows, detectors, goal in [(2_000, ["RGraph"], 100),
                                  (10_000, ["KNN", "ECOD", "IForest"], None)]:
        matrix = matrices.load_fashion(bench.scale_rows(rows))
        service_seconds = time_job(matrix, bench.scale_repeats(3)).seconds
        for name, seconds in run_peer(bench, "pyod_baseline.py", matrix, *detectors).items():
            bench.report_metric(
                f"{format_shape(matrix)}, {service_seconds:.2f} s: speed against {name}'s "
                f"{seconds:.2f} s", seconds / service_seconds, "times", min_value=goal)
