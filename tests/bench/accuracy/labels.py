"""Compares the service on injected label errors with the two classifiers commonly used for
confident learning, and prints a Markdown table.

Usage: `PYTHONPATH=tests python -m bench.accuracy.labels [FILE.npz ...]`; each file has X and y.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    pairwise_distances,
    precision_score,
    recall_score,
)
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

from bench import matrices
from bench.service import start_service
from support.images import encode_npz

ERROR_FRACTION = 0.05
COMPONENTS = 100


def load_labelled_datasets(paths):
    """Returns by name: the rows, their classes, and whether baselines must standardise columns."""
    images = matrices.load_fashion(60_000)[-10_000:]
    classes = matrices.read_fashion_file("train-labels-idx1-ubyte.gz", 8)[-10_000:]
    kept = np.random.default_rng(0).random(len(classes)) < 0.7 ** classes
    sets = {"Fashion-MNIST": (images, classes, False),
            "The same, classes of 1,000 down to 40": (images[kept], classes[kept], False),
            "Digits": (*datasets.load_digits(return_X_y=True), False),
            "Breast cancer, a table": (*datasets.load_breast_cancer(return_X_y=True), True)}
    return sets | {path.stem: (np.load(path)["X"], np.load(path)["y"], False) for path in paths}


def inject_label_errors(true_labels, features, to_nearest, rng):
    """Relabels ERROR_FRACTION of the rows to a random class, or to the one with the nearest
    mean."""
    count = true_labels.max() + 1
    distances = pairwise_distances([features[true_labels == item].mean(axis=0)
                                    for item in range(count)])
    np.fill_diagonal(distances, np.inf)
    other = (distances.argmin(axis=1)[true_labels] if to_nearest
             else (true_labels + rng.integers(1, count, len(true_labels))) % count)
    return np.where(rng.random(len(true_labels)) < ERROR_FRACTION, other, true_labels)


def compute_baseline_precision(probabilities, given, wrong):
    """Returns the higher average precision of two scores: self-confidence and margin."""
    given_probability = probabilities[np.arange(len(given)), given]
    others = probabilities - np.eye(probabilities.shape[1])[given]
    return max(average_precision_score(wrong, label_score)
               for label_score in (-given_probability, others.max(axis=1) - given_probability))


def compare_detectors(client, name, rows, classes, standardize):
    true_labels = np.unique(classes, return_inverse=True)[1]
    points = scale(rows) if standardize else matrices.normalize_rows(rows.astype(np.float32))
    reduced = PCA(min(COMPONENTS, *points.shape), random_state=0).fit_transform(points)
    neighbours = kneighbors_graph(points, 10) / 10
    flagged_clean = client.get_scores(client.detect(encode_npz(X=rows, y=true_labels)),
                                      "wrong_label").mean()
    for error_kind in ("any class", "nearest class"):
        given = inject_label_errors(true_labels, reduced, error_kind == "nearest class",
                                    np.random.default_rng(1))
        wrong = given != true_labels
        logistic = cross_val_predict(
            LogisticRegression(alpha=10, max_iter=300), reduced / reduced.std(), given,
            cv=KFold(shuffle=True, random_state=0), method="predict_proba")
        job = client.detect(encode_npz(X=rows, y=given))
        flagged = client.get_scores(job, "wrong_label")
        is_corrected = client.get_scores(job, "suggested_label") == true_labels.astype(str)
        metrics = [average_precision_score(wrong, client.get_scores(job, "label_score")),
                   compute_baseline_precision(neighbours @ np.eye(true_labels.max() + 1)[given],
                                              given, wrong),
                   compute_baseline_precision(logistic, given, wrong),
                   precision_score(wrong, flagged, zero_division=0), recall_score(wrong, flagged),
                   is_corrected[wrong].mean()]
        print(f"| {name} | {error_kind} |", *(f"{metric:.3f} |" for metric in metrics),
              f"{flagged_clean:.1%} |", flush=True)


def report_labels(client, paths=()):
    print("\n| Wrong labels | Changed to | Average precision | Ten neighbours | Logistic regression"
          " | Precision of flags | Recall | Suggestion right | Flagged with no label changed |")
    print("|---" * 9 + "|")
    for name, problem in load_labelled_datasets(paths).items():
        compare_detectors(client, name, *problem)


if __name__ == "__main__":
    with start_service() as client:
        report_labels(client, [Path(path) for path in sys.argv[1:]])
