"""Simulates five pages of ten reviews, and compares the outliers found with those at the top of the
first ranking. Prints a Markdown table.

Usage: `PYTHONPATH=tests python -m bench.accuracy.reviews [DIRECTORY]`.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.metrics import average_precision_score

from bench import matrices
from bench.accuracy import problems
from bench.accuracy.markdown import print_header, print_row
from bench.service import start_service
from support.data import encode_npy

PAGE_COUNT, PAGE_SIZE = 5, 10
MISTAKE_PERIOD = 10


def make_problems():
    """The design used other images of Fashion-MNIST, and other samples of the other sources."""
    fashion = (matrices.load_fashion(60_000)[-20_000:],
               matrices.read_fashion_file("train-labels-idx1-ubyte.gz", 8)[-20_000:])
    digits = datasets.load_digits(return_X_y=True)
    biopsies, is_benign = datasets.load_breast_cancer(return_X_y=True)

    def sample_biopsies(seed):
        is_sampled = np.random.default_rng(seed).random(len(biopsies)) < 0.25
        rows = np.flatnonzero(is_benign | is_sampled)
        return biopsies[rows], is_benign[rows] == 0

    def sample_rare_digit(seed):
        rng = np.random.default_rng(seed)
        is_rare = digits[1] == rng.integers(10)
        rows = np.flatnonzero(~is_rare | (rng.random(len(is_rare)) < 0.3))
        return digits[0][rows], is_rare[rows]

    generators = {
        "Fashion-MNIST, 4 classes":
            lambda seed: problems.sample_problem(*fashion, 4, 0.03, seed, 2000),
        "Digits, 6 classes": lambda seed: problems.sample_problem(*digits, 6, 0.05, seed),
        "Digits, one rare class": sample_rare_digit,
        "Biopsies": sample_biopsies,
    }
    return {name: [generate(seed) for seed in problems.SEEDS]
            for name, generate in generators.items()}


def review_pages(client, job, is_outlier, makes_mistakes):
    """Returns the reviewed rows. With `makes_mistakes`, each tenth answer is wrong."""
    path, reviewed = f"/v1/jobs/{job['id']}", []
    for _ in range(PAGE_COUNT):
        page = client.get(f"{path}/scores", sort="reviewed_score", unreviewed_only=True,
                          limit=PAGE_SIZE)
        reviewed += [row["row"] for row in json.loads(page)["rows"]]
        is_mistake = makes_mistakes & (np.arange(len(reviewed)) % MISTAKE_PERIOD == 4)
        answers = (is_outlier[reviewed] ^ is_mistake).tolist()
        entries = [{"row": row, "outlier": answer}
                   for row, answer in zip(reviewed, answers, strict=True)]
        client.send("PATCH", f"{path}/reviews", json.dumps({"reviews": entries}))
    return reviewed


def measure_problem(client, matrix, is_outlier):
    job = client.detect(encode_npy(matrix))
    scores = client.get_scores(job)
    top_rows = np.argsort(-scores)[:PAGE_COUNT * PAGE_SIZE]
    reviewed = review_pages(client, job, is_outlier, False)
    misreviewed = review_pages(client, client.run_job(job["dataset"]), is_outlier, True)
    scores[top_rows] = is_outlier[top_rows]
    possible_count = min(len(top_rows), is_outlier.sum())
    return [*(is_outlier[rows].sum() / possible_count
              for rows in (top_rows, reviewed, misreviewed)),
            *(average_precision_score(is_outlier, values)
              for values in (scores, client.get_scores(job, "reviewed_score")))]


def report_reviews(client, extra_families):
    print_header("Found in 50 reviews", "By `score`", "By `reviewed_score`", "With 10% mistakes",
                 "Average precision afterwards, `score`", "`reviewed_score`")
    for name, family in (make_problems() | extra_families).items():
        means = np.mean([measure_problem(client, *problem) for problem in family], axis=0)
        print_row(name, *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    with start_service() as service:
        report_reviews(service, problems.load_problems(Path(sys.argv[1])) if sys.argv[1:] else {})
