"""Prints the seconds that PyOD's detectors take to fit the .npy matrix on standard input. The
arguments name them. Runs in the peers' interpreter.

RGraph has rgraphd's alpha, and its other settings favour PyOD: they are the fastest found, many
times faster than its defaults, and its walk has 10 steps where rgraphd's has 1,000.
"""

import io
import sys
import time

import numpy as np
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.rgraph import RGraph

matrix = np.load(io.BytesIO(sys.stdin.buffer.read())).astype(np.float32)
matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
models = {
    "RGraph": RGraph(gamma=3.0, support_init="knn", algorithm="lasso_cd", preprocessing=False,
                     verbose=False),
    "KNN": KNN(n_jobs=-1), "ECOD": ECOD(), "IForest": IForest(n_jobs=-1),
}
for name in sys.argv[1:]:
    start = time.perf_counter()
    models[name].fit(matrix)
    print(name, time.perf_counter() - start, sep="\t")
