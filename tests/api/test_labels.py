"""Wrong-label detection, suggested labels and false positives."""

import collections

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from support.images import encode_npz


def make_blobs(sizes, cols=32, scale=1.0, seed=0):
    """Returns Gaussian rows around a random centre per class, and their classes."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.normal(size=(len(sizes), cols))
    rows = centres[classes] + scale * rng.normal(size=(len(classes), cols))
    return rows.astype(np.float32), classes


def make_scaled_classes():
    """Returns rows whose classes have one direction and differ in norm, and their classes."""
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=500)
    return (1 + classes[:, None]) * [3.0, 2, 4] + rng.normal(scale=0.3, size=(500, 3)), classes


def corrupt_labels(classes, fraction=0.05):
    rng, count = np.random.default_rng(1), classes.max() + 1
    others = (classes + rng.integers(1, count, len(classes))) % count
    return np.where(rng.random(len(classes)) < fraction, others, classes)


class LabelResult:
    """Runs a job on labelled rows, and exposes each field of its scores as an array attribute."""

    def __init__(self, api, rows, labels, **params):
        self.job = api.run_job(encode_npz(X=rows, y=labels), **params)
        self.rows = api.get_scores(self.job["id"])["rows"]

    def get_label_warnings(self):
        codes = [warning["code"] for warning in self.job["result"]["warnings"]]
        return [code for code in codes if code.startswith("labels_")]

    def __getattr__(self, name):
        return np.array([row[name] for row in self.rows])


def assert_labels_corrected(labels_result, given_labels, true_labels, min_fraction=0.9):
    wrong, flagged = given_labels != true_labels, labels_result.wrong_label
    assert wrong[flagged].mean() >= min_fraction and flagged[wrong].mean() >= min_fraction
    assert np.mean(
        labels_result.suggested_label[wrong] == true_labels[wrong].astype(str)) >= min_fraction


@pytest.mark.parametrize("sizes, fraction", [
    ([150] * 2, 0.05), ([80] * 6, 0.05), ([40] * 30, 0.05), ([100] * 10, 0.3),
    ([1000, 200, 100, 50], 0.03),
], ids=["two", "six", "thirty", "a third wrong", "unequal"])
def test_wrong_labels_are_flagged_and_corrected(api, sizes, fraction):
    rows, true_labels = make_blobs(sizes)
    given_labels = corrupt_labels(true_labels, fraction)
    assert_labels_corrected(LabelResult(api, rows, given_labels), given_labels, true_labels)


@pytest.mark.parametrize("seed", range(3))
def test_systematic_label_errors_on_closed_curves_are_corrected(api, seed):
    """Each class is a closed curve, so a row has few neighbours and classes barely overlap."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 50, endpoint=False)[:, None] * [0, 1, 2, 3]
    curve = np.c_[np.cos(angles), np.sin(angles)]
    rows = np.vstack([curve @ rng.normal(size=(8, 60)) for _ in range(16)])
    true_labels = np.repeat(range(16), 50)
    given_labels = np.where(rng.random(800) < 0.05, (true_labels + 1) % 16, true_labels)
    assert_labels_corrected(LabelResult(api, rows, given_labels), given_labels, true_labels)


def test_single_wrong_label_is_flagged(api):
    rows, true_labels = make_blobs([100] * 4)
    given_labels = np.r_[(true_labels[0] + 1) % 4, true_labels[1:]]
    assert np.flatnonzero(LabelResult(api, rows, given_labels).wrong_label).tolist() == [0]


@pytest.mark.cpu_intensive
def test_labels_are_corrected_with_1000_classes(api):
    rows, true_labels = make_blobs([6] * 1000, scale=0.4)
    given_labels = corrupt_labels(true_labels)
    assert_labels_corrected(LabelResult(api, rows, given_labels), given_labels, true_labels,
                            min_fraction=0.85)


def test_summary_counts_confusions_and_rows_sort_by_label_score(api):
    rows, true_labels = make_blobs([100] * 4)
    given_labels = np.where((np.arange(400) < 60) & (true_labels == 2), 0,
                            corrupt_labels(true_labels, 0.02))
    labels_result = LabelResult(api, rows, given_labels)
    result, flagged = labels_result.job["result"], labels_result.wrong_label
    counts = collections.Counter(
        zip(labels_result.label[flagged], labels_result.suggested_label[flagged], strict=True))
    listed = [((item["label"], item["suggested_label"]), item["rows"])
              for item in result["confusions"]]
    assert result["wrong_labels"] == flagged.sum() and dict(listed) == counts
    assert listed[0][0] == ("0", "2") and listed == sorted(listed, key=lambda item: -item[1])
    ranked = api.get_column(labels_result.job["id"], "label_score", sort="label_score")
    assert np.array_equal(ranked, np.sort(labels_result.label_score)[::-1])
    assert ranked[-1] >= 0 and ranked[0] <= 1


CLEAN_DATASETS = {
    "apart": lambda: make_blobs([100] * 5),
    "overlapping": lambda: make_blobs([300] * 4, cols=16, scale=1.1),
    "unrelated": lambda: make_blobs([400] * 3, scale=1000),
    "unrelated and rare": lambda: make_blobs([1000, 80, 20], scale=1000),
    "unrelated and few": lambda: make_blobs([15] * 3, scale=1000),
    "a long tail": lambda: make_blobs([400, 200, 50] + [5] * 10 + [2] * 20 + [1] * 30),
    "one class": lambda: make_blobs([100]),
    "all different": lambda: make_blobs([1] * 200),
    "three rows": lambda: make_blobs([2, 1]),
}


@pytest.mark.parametrize("make_dataset", CLEAN_DATASETS.values(), ids=CLEAN_DATASETS)
@pytest.mark.cpu_intensive
def test_clean_labels_are_not_flagged(api, make_dataset):
    labels_result = LabelResult(api, *make_dataset())
    assert labels_result.wrong_label.mean() <= 0.01
    assert np.all((labels_result.label_score >= 0) & (labels_result.label_score <= 1))


def test_few_labels_are_flagged_with_overlapping_classes(api):
    labels_result = LabelResult(api, *make_blobs([300] * 4, cols=12, scale=1.6))
    assert labels_result.job["result"]["labels"]["agreement"] < 0.72
    assert labels_result.wrong_label.mean() <= 0.01


@pytest.mark.parametrize("classes, class_size", [(100, 10), (200, 3), (600, 1)])
@pytest.mark.cpu_intensive
def test_agreement_of_random_labels_is_at_chance(api, classes, class_size):
    labels_result = LabelResult(api, *make_blobs([class_size] * classes, scale=1000))
    assert labels_result.job["result"]["labels"]["agreement"] <= 1 / classes + 0.015
    assert labels_result.get_label_warnings() == ["labels_unpredictable"]
    assert not any(labels_result.label_issue)


@pytest.mark.cpu_intensive
def test_weakly_predicted_labels_are_ranked_but_not_flagged(api):
    rows, true_labels = make_blobs([150] * 10, scale=4)
    given_labels = corrupt_labels(true_labels)
    labels_result = LabelResult(api, rows, given_labels)
    assert labels_result.job["result"]["labels"]["agreement"] > 0.25
    assert labels_result.get_label_warnings() == ["labels_unpredictable"]
    assert not any(labels_result.label_issue)
    assert roc_auc_score(given_labels != true_labels, labels_result.label_score) > 0.7


def test_outcome_that_a_table_only_influences_is_not_flagged(api):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3))
    outcomes = rng.random(2000) < 0.08 + 0.84 / (1 + np.exp(-5 * rows[:, 0]))
    labels_result = LabelResult(api, rows, outcomes.astype(int))
    assert labels_result.get_label_warnings() == ["labels_unpredictable"]
    assert not any(labels_result.label_issue)


def test_continuous_labels_are_not_flagged(api):
    rows, classes = make_blobs([100] * 4, cols=6, scale=0.3)
    labels_result = LabelResult(api, rows, (classes + rows[:, 0].astype(float)).round(1))
    assert labels_result.get_label_warnings() == ["labels_continuous"]
    assert not any(labels_result.label_issue)


@pytest.mark.parametrize("classes, step", [(40, 100), (8, 0.5), (40, 0.25)],
                         ids=["integers", "ratings", "decimal codes"])
def test_numeric_classes_are_not_continuous(api, classes, step):
    rows, true_labels = make_blobs([15] * classes, scale=0.5)
    given_labels = corrupt_labels(true_labels)
    labels_result = LabelResult(api, rows, given_labels * step)
    assert labels_result.get_label_warnings() == []
    assert labels_result.wrong_label[given_labels != true_labels].mean() >= 0.9


def test_tiny_class_is_wrong_only_inside_another_class(api):
    rows, classes = make_blobs([200, 200, 3, 1], cols=16, scale=0.3)
    true_labels = np.array(["cat", "dog", "fox", "owl"])[classes]
    misspelt = np.r_[np.flatnonzero(classes == 0)[:4], np.flatnonzero(classes == 1)[0]]
    given_labels = true_labels.copy()
    given_labels[misspelt] = ["Cat"] * 4 + ["dgo"]
    labels_result = LabelResult(api, rows, given_labels)
    assert np.array_equal(labels_result.wrong_label, given_labels != true_labels)
    assert np.array_equal(labels_result.suggested_label, true_labels)


def test_row_norm_can_determine_class(api):
    rows, true_labels = make_scaled_classes()
    given_labels = corrupt_labels(true_labels)
    assert_labels_corrected(LabelResult(api, rows, given_labels), given_labels, true_labels,
                            min_fraction=0.85)


@pytest.mark.parametrize("classes, labelled", [(4, 0.7), (12, 0.08)])
def test_unlabelled_rows_get_suggested_labels(api, classes, labelled):
    rows, true_labels = make_blobs([80] * classes, scale=0.6)
    has_label = np.random.default_rng(2).random(len(true_labels)) < labelled
    labels_result = LabelResult(api, rows, np.where(has_label, true_labels.astype(str), ""))
    assert all((row["label_score"] is None) == (row["label"] is None) for row in labels_result.rows)
    assert np.mean(
        labels_result.suggested_label[~has_label] == true_labels[~has_label].astype(str)) >= 0.97
    assert not labels_result.wrong_label.any()


def test_duplicates_with_conflicting_labels_are_flagged(api):
    rows, true_labels = make_blobs([100] * 5)
    labels_result = LabelResult(api, np.r_[rows, rows[:10]],
                                np.r_[true_labels, (true_labels[:10] + 1) % 5])
    assert list(labels_result.label_issue[:10]) == ["conflict"] * 10
    assert list(labels_result.label_issue[500:]) == ["wrong"] * 10
    assert np.array_equal(labels_result.suggested_label[500:], true_labels[:10].astype(str))
    assert labels_result.wrong_label.sum() == 10


def test_duplicates_do_not_confirm_each_others_labels(api):
    rows, true_labels = make_blobs([100] * 5)
    given_labels, true_labels = np.tile(corrupt_labels(true_labels), 3), np.tile(true_labels, 3)
    assert_labels_corrected(LabelResult(api, np.tile(rows, (3, 1)), given_labels), given_labels,
                            true_labels)


def test_large_duplicate_group_flags_only_rare_labels(api):
    """Among duplicates, a label on 1 of 60 rows is flagged, and a label on 40 of 100 is not."""
    rows, true_labels = make_blobs([100] * 3)
    class_rows = rows[true_labels == 0]
    labels_result = LabelResult(api, np.r_[rows, class_rows[[0] * 60], class_rows[[1] * 100]],
                                np.r_[true_labels, [1], [0] * 59, [1] * 40, [0] * 60])
    assert np.flatnonzero(labels_result.wrong_label).tolist() == [300]


def test_outlier_without_class_is_not_wrong_label(api):
    rows, true_labels = make_blobs([150] * 6, cols=64, scale=0.3)
    given_labels = corrupt_labels(true_labels)
    outlier_rows = np.random.default_rng(3).normal(size=(12, 64)).astype(np.float32)
    labels_result = LabelResult(api, np.r_[rows, outlier_rows],
                                np.r_[given_labels, np.arange(12) % 6])
    assert labels_result.outlier[900:].all() and not labels_result.wrong_label[900:].any()
    assert np.sum(labels_result.label_issue[900:] == "no_class") >= 8
    assert "no_class" not in labels_result.label_issue[:900]
    assert labels_result.wrong_label[:900][given_labels != true_labels].mean() >= 0.9


@pytest.mark.cpu_intensive
def test_label_results_are_invariant_to_row_order(api):
    rows, true_labels = make_blobs([60] * 12, scale=1.6)
    given_labels, order = corrupt_labels(true_labels), np.random.default_rng(4).permutation(
        len(true_labels))
    first = LabelResult(api, rows, given_labels, clusters="auto")
    second = LabelResult(api, rows[order], given_labels[order], clusters="auto")
    np.testing.assert_allclose(first.label_score[order], second.label_score, atol=1e-4)
    for name in ("suggested_label", "label_issue", "cluster"):
        assert np.array_equal(getattr(first, name)[order], getattr(second, name))


@pytest.mark.parametrize("make_dataset", [
    lambda: make_blobs([100] * 5), lambda: make_blobs([10] * 50, scale=0.5), make_scaled_classes,
], ids=["five", "fifty", "norm"])
def test_new_row_gets_suggested_label(api, make_dataset):
    rows, true_labels = make_dataset()
    job = api.run_job(encode_npz(X=rows[:400], y=corrupt_labels(true_labels)[:400]))["id"]
    actual = api.post(f"/v1/jobs/{job}/score", rows[400:]).expect_status(200).json["rows"]
    assert np.mean([row["suggested_label"]
                    for row in actual] == true_labels[400:].astype(str)) >= 0.97


@pytest.mark.parametrize("seed", range(3))
def test_unflagged_outliers_do_not_merge_clusters(api, seed):
    rng = np.random.default_rng(seed)
    sizes, dimensions = [260, 200, 150, 110], rng.integers(3, 9, size=4)
    parts = [rng.normal(size=(size, dimension)) @ rng.normal(size=(dimension, 50))
             for size, dimension in zip(sizes, dimensions, strict=True)]
    job = api.run_job(np.vstack([*parts, rng.normal(size=(50, 50))]), clusters="auto",
                      contamination=0)
    actual = api.get_column(job["id"], "cluster")
    assert actual.max() == 3
    assert adjusted_rand_score(np.repeat(range(4), sizes), actual[:720]) > 0.99
