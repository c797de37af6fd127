"""Timers, the reference matrix product, and result reporting."""

import os
import platform
import re
import statistics
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

MIB = 2**20
SMOKE_ROW_DIVISOR = 50


def time_call(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def format_shape(matrix):
    return f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"


def describe_machine():
    """Returns the CPU and BLAS description. Exits on suboptimal BLAS kernels, which bias ratios."""
    kernels = next((pool["architecture"] for pool in threadpool_info()
                    if pool["internal_api"] == "openblas"), None)
    cpu = Path("/proc/cpuinfo").read_text()
    best = ("SkylakeX", "Cooperlake", "SapphireRapids") if "avx512vl" in cpu else None
    if kernels in (None, "Prescott") or (best and kernels not in best):
        raise SystemExit(f"NumPy is on OpenBLAS's {kernels} kernels, not this CPU's best. Unset "
                         "OPENBLAS_CORETYPE, or set it to SkylakeX for AVX-512 or else Haswell.")
    model = re.search(r"model name\s*: (.*)", cpu)
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores. "
            f"The reference product runs on OpenBLAS's {kernels} kernels.")


def time_all_pairs_product(matrix):
    """Returns the seconds for the float32 product of the matrix with its transpose, on all cores.
    The product may not fit in memory, so one block is timed and extrapolated."""
    columns = matrix[:8192].astype(np.float32)
    rows = columns[:2048].copy()  # NumPy uses syrk if both operands alias
    block = np.empty((len(rows), len(columns)), np.float32)
    median_seconds = statistics.median(time_call(np.dot, rows, columns.T, block) for _ in range(9))
    time.sleep(0.3)  # lets OpenBLAS's threads stop spinning
    return median_seconds * len(matrix) ** 2 / block.size


class Bench:
    """The options of a run, and its count of goals met and missed."""

    def __init__(self, is_smoke_run, peers):
        self.is_smoke_run, self.peers = is_smoke_run, peers
        self.met_count = self.missed_count = 0

    def scale_rows(self, count):
        return count // SMOKE_ROW_DIVISOR if self.is_smoke_run else count

    def scale_repeats(self, count):
        return 1 if self.is_smoke_run else count

    def time_median(self, repeats, function, *arguments, **keywords):
        """Returns the median duration of `function` in seconds."""
        return statistics.median(time_call(function, *arguments, **keywords)
                                 for _ in range(self.scale_repeats(repeats)))

    def report_metric(self, description, value, unit="", *, max_value=None, min_value=None):
        goal = ""
        if max_value is not None:
            goal = self.record_goal(f"at most {max_value:g}", value <= max_value)
        if min_value is not None:
            goal = self.record_goal(f"at least {min_value:g}", value >= min_value)
        digits = f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
        print(f"  {description:60} {digits:>9} {unit:9} {goal}".rstrip(), flush=True)

    def record_goal(self, goal, is_met):
        if self.is_smoke_run:
            return f"goal at full size: {goal}"
        self.met_count += bool(is_met)
        self.missed_count += not is_met
        return f"goal: {goal:15} {'met' if is_met else 'MISSED'}"
