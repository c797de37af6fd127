"""Prints the seconds that each of several faiss indexes takes to find the 20 nearest neighbours of
each row of the .npy matrix on standard input, at a recall of 0.95. Runs in the peers' interpreter.

A kNN or LOF score requires these neighbours, so this time is a lower bound for both. The search for
an index's fastest setting is not timed. Queries are timed on a tenth of the rows, and extrapolated.
"""

import io
import sys
import time

import faiss
import numpy as np

NEIGHBOUR_COUNT = 21  # with the row itself
CHECKED_ROWS = 500
MIN_RECALL = 0.95

matrix = np.load(io.BytesIO(sys.stdin.buffer.read())).astype(np.float32)
rows, cols = matrix.shape
checked, queries = matrix[:CHECKED_ROWS], matrix[:rows // 10]
max_distances = faiss.knn(checked, matrix, NEIGHBOUR_COUNT)[0][:, -1:] * 1.001


def measure_recall(index):
    """Compares distances, because tied neighbours are equally correct."""
    neighbours = index.search(checked, NEIGHBOUR_COUNT)[1]
    distances = ((matrix[neighbours] - checked[:, None]) ** 2).sum(axis=2)
    return np.mean((distances <= max_distances) & (neighbours >= 0))


def time_index(description, settings):
    start = time.perf_counter()
    index = faiss.index_factory(cols, description)
    index.train(matrix[:max(rows // 5, 1000)])
    index.add(matrix)
    build_seconds = time.perf_counter() - start
    for setting in settings:
        faiss.ParameterSpace().set_index_parameters(index, setting)
        if measure_recall(index) >= MIN_RECALL:
            start = time.perf_counter()
            index.search(queries, NEIGHBOUR_COUNT)
            print(f"{description} {setting}".strip(),
                  build_seconds + (time.perf_counter() - start) * rows / len(queries), sep="\t")
            return


inverted_file = f"IVF{int(rows**0.5)}"
probe_settings = [f"nprobe={count}" for count in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)]
refined_settings = [f"{setting},k_factor_rf=4" for setting in probe_settings]
time_index("Flat", [""])
time_index("HNSW16", [f"efSearch={count}" for count in (8, 16, 24, 32, 48, 64, 128)])
time_index(f"{inverted_file},Flat", probe_settings)
time_index(f"{inverted_file},PQ{cols // 2}x4fs,RFlat", refined_settings)
time_index(f"PCA{cols // 8 * 2},{inverted_file},Flat,RFlat", refined_settings)
