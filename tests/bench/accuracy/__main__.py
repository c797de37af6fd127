"""Compares each method with baseline detectors on labelled outliers, ablates each measure, and
evaluates automatic flags, reviews, wrong cells and wrong labels. Prints Markdown tables."""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from bench.accuracy import problems
from bench.accuracy.baselines import BASELINES
from bench.accuracy.cells import report_cells
from bench.accuracy.labels import report_labels
from bench.accuracy.markdown import print_header, print_row
from bench.accuracy.reviews import report_reviews
from bench.service import start_service
from support.data import encode_npy

METHODS = ["auto", "rgraph", "l1", "cop", "tsc"]
MEASURES = ["walk", "fit", "distance", "cell", "whitened", "angle", "length"]
EXPLAINED_ROWS = 150


def print_aucs(name, aucs):
    best = round(max(aucs), 3)
    print_row(name, *(f"**{auc:.3f}**" if round(auc, 3) == best else f"{auc:.3f}"
                      for auc in aucs))


def compute_mean_auc(detector, family):
    """Returns the mean AUC of the detector's best setting."""
    aucs = [[roc_auc_score(is_outlier, scores) for scores in detector(matrix.astype(float))]
            for matrix, is_outlier in family]
    return np.mean(aucs, axis=0).max()


def report_ranking(client, families):
    def make_service_detector(method):
        return lambda matrix: [client.get_scores(client.detect(encode_npy(matrix), method=method))]

    detectors = {f"`{method}`": make_service_detector(method) for method in METHODS} | BASELINES
    print_header("AUC", *detectors)
    table = []
    for name, family in families.items():
        table.append([compute_mean_auc(detector, family) for detector in detectors.values()])
        print_aucs(name, table[-1])
    print_aucs("Mean", np.mean(table, axis=0))


def sample_evidence(client, matrix, is_outlier):
    """Returns each measure's weighted z-score for the first EXPLAINED_ROWS inliers and outliers,
    and their is_outlier flags."""
    job = client.detect(encode_npy(matrix))["id"]
    rows = np.concatenate([np.flatnonzero(is_outlier == kind)[:EXPLAINED_ROWS]
                           for kind in (False, True)])
    row_evidence = [json.loads(client.get(f"/v1/jobs/{job}/rows/{row}"))["evidence"]
                    for row in rows]
    weighted_z = [[evidence.get(name, 0) for name in MEASURES] for evidence in row_evidence]
    return np.array(weighted_z), is_outlier[rows]


def report_measures(client, families):
    def compute_gains(weighted_z, is_outlier):
        total = weighted_z.sum(axis=1)
        return [roc_auc_score(is_outlier, total) - roc_auc_score(is_outlier, total - column)
                for column in weighted_z.T]

    print_header("AUC that each measure adds", *(f"`{name}`" for name in MEASURES))
    for name, family in families.items():
        mean = np.mean([compute_gains(*sample_evidence(client, *problem)) for problem in family], 0)
        print_row(name, *(f"{gain:+.3f}" if abs(gain) >= 5e-4 else "" for gain in mean))


def report_flags(client, families):
    def get_flags(matrix):
        return client.get_scores(client.detect(encode_npy(matrix)), "outlier")

    def evaluate_flags(matrix, is_outlier):
        flagged = get_flags(matrix)
        return (precision_score(is_outlier, flagged, zero_division=0),
                recall_score(is_outlier, flagged), get_flags(matrix[~is_outlier]).mean())

    print_header("Automatic flags", "Precision", "Recall", "Flagged with the outliers taken out")
    for name, family in families.items():
        precision, recall, clean = np.mean([evaluate_flags(*problem) for problem in family], axis=0)
        print_row(name, f"{precision:.2f}", f"{recall:.2f}", f"{clean:.1%}")


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench accuracy", description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path,
                        help=f"more problems. {problems.load_problems.__doc__}")
    directory = parser.parse_args().directory
    extra_families = problems.load_problems(directory) if directory else {}
    if directory and not extra_families:
        parser.error(f"{directory} contains no .npz file")
    families = problems.make_builtin_problems() | extra_families
    with start_service() as client:
        report_ranking(client, families)
        report_measures(client, families)
        report_flags(client, families)
        report_reviews(client, extra_families)
        report_cells(client)
        print()
        report_labels(client)


if __name__ == "__main__":
    main()
