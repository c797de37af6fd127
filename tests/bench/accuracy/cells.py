"""Compares the service with baselines on cell errors injected into scikit-learn's tables."""

import json

import numpy as np
from sklearn import datasets
from sklearn.metrics import average_precision_score, precision_score, recall_score

from bench.accuracy import baselines, problems
from bench.accuracy.markdown import print_header, print_row
from support.data import encode_npy

ERROR_FRACTION = 0.03
BASELINES = {"Scaled kNN": baselines.score_standardised_knn, "Mahalanobis":
             baselines.score_mahalanobis, "IForest": baselines.score_isolation_forest}


def load_tables():
    return {"Diabetes": datasets.load_diabetes(scaled=False).data,
            "Irises": datasets.load_iris().data,
            "Wines": datasets.load_wine().data,
            "Biopsies": datasets.load_breast_cancer().data}


def inject_cell_errors(table, seed):
    """Cycles through a shifted decimal point, a placeholder, and a value from the opposite tail of
    the column. Returns the matrix, and the corrupt column by row index."""
    rng = np.random.default_rng(seed)
    matrix = table.copy()
    rows = rng.choice(len(table), round(ERROR_FRACTION * len(table)), replace=False)
    columns = rng.integers(table.shape[1], size=len(rows))
    for number, (row, column) in enumerate(zip(rows, columns, strict=True)):
        low, median, high = np.quantile(table[:, column], [0.05, 0.5, 0.95])
        value = table[row, column]
        matrix[row, column] = [value * rng.choice([0.1, 10]), -999,
                               low if value > median else high][number % 3]
    return matrix, dict(zip(rows, columns, strict=True))


def evaluate_detection(client, matrix, wrong):
    is_wrong = np.isin(range(len(matrix)), list(wrong))
    job = client.detect(encode_npy(matrix))
    flagged = client.get_scores(job, "outlier")
    is_attributed = [json.loads(
        client.get(f"/v1/jobs/{job['id']}/rows/{row}"))["deviations"][0]["column"] == column
                     for row, column in wrong.items()]
    return [average_precision_score(is_wrong, client.get_scores(job)),
            *(max(average_precision_score(is_wrong, scores) for scores in baseline(matrix))
              for baseline in BASELINES.values()),
            precision_score(is_wrong, flagged, zero_division=0), recall_score(is_wrong, flagged),
            np.mean(is_attributed)]


def report_cells(client):
    print_header("Wrong cells: average precision", "`auto`", *BASELINES, "Flags' precision",
                 "Their recall", "Column named")
    for name, table in load_tables().items():
        metrics = np.mean([evaluate_detection(client, *inject_cell_errors(table, seed))
                           for seed in problems.SEEDS], axis=0)
        print_row(name, *(f"{metric:.2f}" for metric in metrics))
