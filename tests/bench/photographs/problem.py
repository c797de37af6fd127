"""Builds a training set with known faults from a directory of photographs, and grades answers."""

import dataclasses
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from sklearn.metrics import average_precision_score, roc_auc_score

CLUTTER_DIRECTORY = "clutter"
CLUTTER_FRACTION, WRONG_LABEL_FRACTION, COPY_FRACTION = 0.05, 0.05, 0.1
MIN_CLASS_SIZE = 30
EDITS = [
    (lambda image: image.reduce(2), 85),  # the edit, and the JPEG quality
    (lambda image: ImageOps.crop(image, min(image.size) // 20), 85),
    (ImageOps.mirror, 85),
    (lambda image: ImageEnhance.Brightness(image).enhance(1.2), 85),
    (lambda image: image, 35),
]


@dataclasses.dataclass
class Problem:
    directory: Path
    paths: list[str] = dataclasses.field(default_factory=list)  # LABEL/NUMBER.jpg
    clutter: set[str] = dataclasses.field(default_factory=set)
    mislabelled: set[str] = dataclasses.field(default_factory=set)
    copy_pairs: set[frozenset[str]] = dataclasses.field(default_factory=set)

    def add_path(self, label):
        (self.directory / label).mkdir(parents=True, exist_ok=True)
        self.paths.append(f"{label}/{len(self.paths):05}.jpg")
        return self.paths[-1]

    def add_file(self, label, source):
        path = self.add_path(label)
        (self.directory / path).write_bytes(source.read_bytes())
        return path

    def add_copy(self, original, edit, quality):
        path = self.add_path(Path(original).parent.name)
        with Image.open(self.directory / original) as image:
            edit(image.convert("RGB")).save(self.directory / path, quality=quality)
        self.copy_pairs.add(frozenset((original, path)))

    def grade_pairs(self, pairs):
        pairs = set(map(frozenset, pairs))
        return 2 * len(pairs & self.copy_pairs) / (len(pairs) + len(self.copy_pairs))

    def grade_best_prefix(self, ranked_pairs):
        return max(self.grade_pairs(ranked_pairs[:count]) for count in range(len(ranked_pairs)))

    def grade_answer(self, answer):
        """Returns the clutter's AUC, the wrong labels' average precision, and the copies' F1.

        `answer` has `paths`, `duplicate_pairs`, and lists of alternative `outlier_scores` and
        `label_scores`, of which the best counts. Clutter has no right label, so the second metric
        omits it."""
        is_clutter = np.isin(answer["paths"], list(self.clutter))
        is_mislabelled = np.isin(answer["paths"], list(self.mislabelled))[~is_clutter]
        return np.array([
            max(roc_auc_score(is_clutter, scores) for scores in answer["outlier_scores"]),
            max(average_precision_score(is_mislabelled, np.array(scores)[~is_clutter])
                for scores in answer["label_scores"]),
            self.grade_pairs(answer["duplicate_pairs"])])


def sample_files(directory, count, rng):
    files = sorted(path for path in directory.iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))
    return rng.permutation(files)[:count]


def build_problem(source, directory, image_count, seed):
    """Writes about `image_count` photographs of `source`, plus clutter and copies, to
    `directory`."""
    rng, problem = np.random.default_rng(seed), Problem(directory)
    labels = sorted(path.name for path in source.iterdir() if path.is_dir())
    if CLUTTER_DIRECTORY not in labels or len(labels) < 3:
        raise SystemExit(f"{source} must have a subdirectory {CLUTTER_DIRECTORY}, and two others.")
    labels.remove(CLUTTER_DIRECTORY)
    labels = rng.permutation(labels)[:max(2, image_count // MIN_CLASS_SIZE)].tolist()
    files = [file for label in labels
             for file in sample_files(source / label, image_count // len(labels), rng)]
    files = rng.permutation(files)
    wrong_count, copy_count, clutter_count = (
        max(1, round(fraction * len(files)))
        for fraction in (WRONG_LABEL_FRACTION, COPY_FRACTION, CLUTTER_FRACTION))
    for file in files[:wrong_count]:
        label = rng.choice([label for label in labels if label != file.parent.name])
        problem.mislabelled.add(problem.add_file(label, file))
    originals = [problem.add_file(file.parent.name, file) for file in files[wrong_count:]]
    for index, original in enumerate(originals[:copy_count]):
        problem.add_copy(original, *EDITS[index % len(EDITS)])
    for file in sample_files(source / CLUTTER_DIRECTORY, clutter_count, rng):
        problem.clutter.add(problem.add_file(rng.choice(labels), file))
    return problem
