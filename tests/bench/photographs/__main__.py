"""Compares the service with cleanlab on photographs, in accuracy and in the time from files to
answer.

DIRECTORY has a subdirectory of JPEG files for each class, and one named clutter of off-topic ones.
Clutter, wrong labels and edited copies are added to a sample of the classes. Each peer runs without
a network interface. The exit status is 1 if a goal is missed.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.accuracy.markdown import print_header, print_row
from bench.photographs.problem import build_problem
from bench.service import start_service
from bench.speed.harness import Bench, describe_machine
from support.images import encode_tar
from support.server import BINARY

NETWORK = BINARY.parent / "lib/rgraph/dinov2-small.onnx"
ACCURACY_TOLERANCE = 0.01  # a peer within this of the service on each metric is as accurate
PEER_TIMEOUT_SECONDS = 3600


@dataclasses.dataclass
class Result:
    name: str
    seconds: float
    cpu_seconds: float
    metrics: np.ndarray | None


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench photographs", description=__doc__)
    parser.add_argument("directory", type=Path, metavar="DIRECTORY")
    parser.add_argument("--cleanlab", metavar="PYTHON", required=True,
                        help="an interpreter that has cleanlab[datalab], onnxruntime and pillow")
    parser.add_argument("--peer-network", type=Path, metavar="FILE",
                        help="an ONNX export of DINOv2-small, which the peers also run")
    parser.add_argument("--images", dest="image_count", type=int, default=300, metavar="COUNT",
                        help="the size of the sample; 300 by default")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def run_service(problem):
    """The time includes packing the archive, the upload, and loading the network."""
    with start_service() as client:
        def get_cpu_seconds():
            return time.process_time() + client.server.get_cpu_seconds()

        start, cpu_start = time.perf_counter(), get_cpu_seconds()
        body = encode_tar({path: (problem.directory / path).read_bytes() for path in problem.paths})
        job = client.detect(body, media_type="application/x-tar")
        rows = json.loads(client.get(f"/v1/jobs/{job['id']}/scores"))["rows"]
        return {"seconds": time.perf_counter() - start,
                "cpu_seconds": get_cpu_seconds() - cpu_start,
                "paths": [row["id"] for row in rows],
                "outlier_scores": [[row["score"] for row in rows]],
                "label_scores": [[row["label_score"] for row in rows]],
                "duplicate_pairs": [(row["id"], rows[row["duplicate_of"]]["id"])
                                    for row in rows if row["duplicate_of"] is not None]}


def run_peer(problem, python, peer, *network):
    """Returns the peer's answer, or a dict with only its `error`."""
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.run(
            ["unshare", "--map-root-user", "--net", python, "-P",
             Path(__file__).with_name("peers.py"), peer, problem.directory, output.name, *network],
            env=os.environ | {"SENTRY_OPT_OUT": "1", "HF_HUB_OFFLINE": "1"}, text=True, check=False,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PEER_TIMEOUT_SECONDS)
        if process.returncode == 0:
            return json.load(output)
    lines = process.stdout.splitlines() or [f"exit status {process.returncode}"]
    return {"error": next((line for line in lines if "[FATAL]" in line), lines[-1])}


def report_answer(problem, name, answer):
    """Prints a row of the table. Returns its Result, or None if the peer failed."""
    if "error" in answer:
        print_row(name, f"failed: {answer['error']}")
        return None
    metrics = problem.grade_answer(answer) if "outlier_scores" in answer else None
    pairs = answer.get("ranked_pairs")
    print_row(name, f"{answer['seconds']:.1f}", f"{answer['cpu_seconds']:.1f}",
              *([""] * 3 if metrics is None else (f"{metric:.3f}" for metric in metrics)),
              f"{problem.grade_best_prefix(pairs):.3f}" if pairs else "")
    return Result(name, answer["seconds"], answer["cpu_seconds"], metrics)


def list_peers(options):
    """Yields each peer's name, and the arguments of run_peer() that follow the problem."""
    networks = {"our network": NETWORK}
    if options.peer_network:
        networks[options.peer_network.name] = options.peer_network.resolve()
    for name, path in networks.items():
        yield f"cleanlab, {name}", (options.cleanlab, "cleanlab", path)


def report_goals(service, inference, peers):
    """Returns the number of goals missed."""
    bench = Bench(is_smoke_run=False, peers=None)

    def report_ratio(other, max_value):
        bench.report_metric(f"time beside {other.name}", service.seconds / other.seconds, "times",
                            max_value=max_value)
        bench.report_metric("  in CPU time", service.cpu_seconds / other.cpu_seconds, "times")

    print()
    report_ratio(inference, 1.15)
    for peer in peers:
        is_as_accurate = all(peer.metrics >= service.metrics - ACCURACY_TOLERANCE)
        print(f"  {peer.name} is {'as' if is_as_accurate else 'less'} accurate")
        report_ratio(peer, 0.5 if is_as_accurate else None)
    return bench.missed_count


def main():
    options = parse_arguments()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as directory:
        problem = build_problem(options.directory, Path(directory), options.image_count,
                                options.seed)
        print(f"{len(problem.paths)} files: {len(problem.clutter)} of clutter, "
              f"{len(problem.mislabelled)} mislabelled, {len(problem.copy_pairs)} edited copies.")
        print_header("Tool", "Seconds", "CPU seconds", "Clutter: AUC",
                     "Wrong labels: average precision", "Copies: F1", "At the best threshold")
        inference = report_answer(problem, "bare inference",
                                  run_peer(problem, options.cleanlab, "inference", NETWORK))
        if not inference:
            return 1
        service = report_answer(problem, "rgraphd", run_service(problem))
        peers = [report_answer(problem, name, run_peer(problem, *arguments))
                 for name, arguments in list_peers(options)]
    return 1 if report_goals(service, inference, filter(None, peers)) else 0


if __name__ == "__main__":
    sys.exit(main())
