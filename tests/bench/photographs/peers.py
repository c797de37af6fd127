"""Usage: peers.py PEER DIRECTORY OUTPUT.json NETWORK

Runs one peer on the files DIRECTORY/LABEL/*.jpg, in an interpreter that has it, and writes its
answer and its time. The time excludes the imports.
"""

import contextlib
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

NEIGHBOUR_COUNT = 10
MEANS, DEVIATIONS = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
THREAD_COUNT = len(os.sched_getaffinity(0))


@contextlib.contextmanager
def record_time(answer):
    start, cpu_start = time.perf_counter(), time.process_time()
    yield
    answer.update(seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)


def create_session(network):
    """One image for each thread is faster than all threads on each image."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options)


def load_input(session, file):
    """Crops as the service does. A symbolic input size is taken as 224."""
    size = [side if isinstance(side, int) else 224 for side in session.get_inputs()[0].shape[:1:-1]]
    with Image.open(file) as image:
        image.draft("RGB", size)
        sides = np.array(image.size)
        margins = (sides - np.maximum(0.875 * sides.min(), sides / 2)) / 2
        box = (*margins, *(sides - margins))
        pixels = np.asarray(image.convert("RGB").resize(size, Image.BICUBIC, box), np.float32)
    planes = ((pixels / 255 - MEANS) / DEVIATIONS).transpose(2, 0, 1)
    return {session.get_inputs()[0].name: np.ascontiguousarray(planes[None])}


def embed_file(session, file):
    """Of a sequence of tokens, returns the first."""
    output = session.run(None, load_input(session, file))[0]
    return output.reshape(-1, output.shape[-1])[0]


def map_in_parallel(function, items):
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(function, items))


def rank_pairs(answer, similarities):
    """Stores as many of the most similar pairs as there are files, in descending order."""
    upper = np.triu(np.maximum(similarities, similarities.T), 1)
    rows = np.unravel_index(np.argsort(-upper, axis=None)[:len(upper)], upper.shape)
    answer["ranked_pairs"] = np.array(answer["paths"])[np.transpose(rows)].tolist()


def run_inference(answer, files, network):
    """Times only the network, already loaded, on inputs that are already decoded."""
    session = create_session(network)
    inputs = [load_input(session, file) for file in files]
    session.run(None, inputs[0])
    with record_time(answer):
        map_in_parallel(lambda tensors: session.run(None, tensors), inputs)


def run_cleanlab(answer, files, network):
    """Labels are scored both from a cross-validated classifier, as cleanlab's tutorials advise, and
    from its own nearest neighbours."""
    from cleanlab import Datalab
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    def find_issues(features, labels):
        lab = Datalab({"label": labels}, label_name="label", verbosity=0)
        lab.find_issues(features=features,
                        issue_types={"label": {}, "outlier": {}, "near_duplicate": {}})
        return lab

    labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]
    create_session(network)  # these two calls complete the imports
    find_issues(np.random.default_rng(0).random((len(labels), 8)), labels)
    with record_time(answer):
        session = create_session(network)
        features = np.stack(map_in_parallel(lambda file: embed_file(session, file), files))
        lab = find_issues(features, labels)
    directions = features / np.linalg.norm(features, axis=1, keepdims=True)
    rank_pairs(answer, directions @ directions.T)
    issues = lab.get_issues()
    answer["outlier_scores"] = [(-issues["outlier_score"]).tolist()]
    answer["label_scores"] = [(-issues["label_score"]).tolist()]
    answer["duplicate_pairs"] = [
        (answer["paths"][row], answer["paths"][other])
        for row, others in enumerate(lab.get_issues("near_duplicate")["near_duplicate_sets"])
        for other in others]
    lab.find_issues(issue_types={"label": {}}, pred_probs=cross_val_predict(
        LogisticRegression(max_iter=300), features, labels, method="predict_proba"))
    answer["label_scores"].append((-lab.get_issues("label")["label_score"]).tolist())


def main(peer, directory, output, network):
    files = sorted(Path(directory).glob("*/*.jpg"))
    answer = {"paths": [str(file.relative_to(directory)) for file in files]}
    {"inference": run_inference, "cleanlab": run_cleanlab}[peer](answer, files, network)
    Path(output).write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
