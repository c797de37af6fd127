"""Times the service against baselines, and prints each measurement with its goal.

Run it through scripts/bench on an idle machine. The exit status is 1 if a goal is missed.
"""

import argparse
import sys

from bench.speed import (
    archives,
    clients,
    cluster,
    columnar,
    features,
    jobs,
    routes,
    tables,
    uploads,
)
from bench.speed.harness import Bench, describe_machine

SECTIONS = {benchmark.__name__.removeprefix("benchmark_"): benchmark for benchmark in [
    jobs.benchmark_small, jobs.benchmark_wide, jobs.benchmark_tall,
    jobs.benchmark_shapes, jobs.benchmark_narrow, jobs.benchmark_ties, jobs.benchmark_million,
    jobs.benchmark_approximate, jobs.benchmark_growth,
    jobs.benchmark_settings, jobs.benchmark_clusters, cluster.benchmark_nodes, jobs.benchmark_faiss,
    jobs.benchmark_pyod, uploads.benchmark_uploads, tables.benchmark_tables,
    columnar.benchmark_parquet,
    archives.benchmark_archives, routes.benchmark_detect, routes.benchmark_results,
    routes.benchmark_new_rows, routes.benchmark_models, routes.benchmark_busy,
    clients.benchmark_program, clients.benchmark_client, features.benchmark_features,
]}


def parse_arguments():
    listing = "\n".join(f"  {name:12} {benchmark.__doc__}" for name, benchmark in SECTIONS.items())
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__,
                                     epilog=f"sections:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all, if none is named")
    parser.add_argument("--quick", dest="is_smoke_run", action="store_true",
                        help="run each section on 1/50 of the rows, without checking goals")
    parser.add_argument("--peers", metavar="PYTHON", default="build/peers/bin/python",
                        help="an interpreter that has faiss and PyOD")
    options = parser.parse_args()
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name}")
    return options


def main():
    options = parse_arguments()
    bench = Bench(options.is_smoke_run, options.peers)
    print(describe_machine())
    for name in options.sections or SECTIONS:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        SECTIONS[name](bench)
    if not options.is_smoke_run:
        print(f"\nGoals met: {bench.met_count}. Goals missed: {bench.missed_count}.")
    return 1 if bench.missed_count else 0


if __name__ == "__main__":
    sys.exit(main())
