"""Runs a released binary to write a small store in each database, and records its replies.

    RGRAPHD=PATH_TO_RELEASED_BINARY PYTHONPATH=tests python tests/api/released/make.py

The output directory is named after the release, and contains:

    DATABASE.store.xz    rgraph.db, or the output of pg_dump
    DATABASE.json.xz     the job ids, the replies, and each model version's reply to a new batch
    sqlite.blobs.tar.xz  the blobs/ directory beside rgraph.db
    models.tar.xz        each model version's exported file, and the new batches

Release 0.1.0 had no typed tables, labels, models or blobs/, so its directory has no tar files.
The test_upgrade*.py modules load these files.

In each new batch the perturbation grows with the row index, so that any valid score ranks the rows
similarly. The last OUTLIER_COUNT rows are gross outliers.
"""

import contextlib
import json
import lzma
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support import contract
from support.data import encode_npy, make_subspace_matrix
from support.images import encode_image, encode_npz, encode_tar, encode_zip, make_image
from support.jobs import wait_for_checkpoint
from support.orders import encode_csv, make_orders
from support.postgres import Postgres, find_program
from support.server import BINARY, Server

OUTLIER_COUNT = 3


def make_table_csv():
    """A CSV file with ids, a text column, and a missing value in row 9."""
    rows = make_subspace_matrix(rows=60, cols=4, outliers=2, subspaces=1,
                                dimension=2).round(4).tolist()
    rows[9][0] = ""
    lines = [",".join([f"ré{number}", *map(str, row), "text"]) for number, row in enumerate(rows)]
    return "\n".join(["name,a,b,c,d,note", *lines])


def make_long_json():
    """A JSON file whose values end just below 1 MiB, so that its ids span two stored chunks."""
    rows = [[(row + column) % 7 / 3 for column in range(131)] for row in range(1000)]
    return json.dumps({"data": rows, "ids": [f"row {row}" for row in range(1000)]})


def make_typed_records(row_count, seed):
    """Orders with a key, a category, a date, missing values, a text and a constant column."""
    records = make_orders(row_count, seed)
    for index, record in enumerate(records):
        record.update(note=f"call {index % (row_count - 5)} back", currency="EUR")
        if index % 17 == 9:
            record["weight"] = ""
    return records


def make_typed_table():
    """Rows 20, 40, 60 and 80 each have a wrong cell. Row 101 repeats row 100 under a new key."""
    records = make_typed_records(120, seed=0)
    records[20]["total"] *= 10
    records[40]["weight"] = "heavy"
    records[60]["city"] = "Lyno"
    records[80]["day"] = "2124-05-06"
    records[101] = records[100] | {"order": records[101]["order"]}
    return encode_csv(records)


def make_typed_batch():
    records = make_typed_records(40, seed=9)
    for index, record in enumerate(records):
        record["weight"] = 50 + index
    records[-3]["weight"] = 950.5
    records[-2]["total"] *= 100
    records[-1]["price"] = -999
    return encode_csv(records).encode()


def make_labelled_vectors():
    """Returns a reference npz with wrong labels in rows 5 and 70, and a new batch as npy."""
    inlier_count, rng = 150, np.random.default_rng(1)
    matrix = make_subspace_matrix(inlier_count + OUTLIER_COUNT, 20, OUTLIER_COUNT)
    is_new = (np.arange(len(matrix)) % 5 == 0) | (np.arange(len(matrix)) >= inlier_count)
    noise_scales = np.full(len(matrix), 0.01)
    noise_scales[is_new] = np.geomspace(0.005, 0.15, is_new.sum())
    matrix = (matrix + noise_scales[:, None] * rng.normal(size=matrix.shape)).astype(np.float16)
    labels = np.repeat(["cat", "dog", "öwl"], inlier_count // 3)[~is_new[:inlier_count]]
    labels[5], labels[70] = "dog", "cat"
    ids = [f"v{row}" for row in range(len(labels))]
    return encode_npz(X=matrix[~is_new], y=labels, ids=ids), encode_npy(matrix[is_new])


def make_class_image(index):
    """The 8 x 8 base image of class `index % 3`, with noise."""
    return 0.9 * make_image(index % 3, 8, 8) + np.random.default_rng(index).uniform(0, 25, (8, 8))


def encode_float_image(pixels):
    return encode_image(pixels.astype(np.uint8))


def make_image_archive():
    """The last four files are a wrong label, a duplicate, a blank image and an unreadable file."""
    files = {f"class{index % 3}/{index}.png": encode_float_image(make_class_image(index))
             for index in range(60)}
    files["class0/wrong.png"] = encode_float_image(make_class_image(61))
    files["class1/duplicate.png"] = files["class1/1.png"]
    files["class2/blank.png"] = encode_float_image(np.full((8, 8), 128))
    files["class2/unreadable.png"] = b"not a PNG"
    return encode_zip(files)


def make_large_image_archive():
    """Over 1 MiB of RGB pixels, which SQLite stores as a file in blobs/."""
    return encode_zip({f"class{index % 2}/{index}.png": encode_image(
        make_image(index % 10, 48, 56, 3)) for index in range(135)})


def make_image_batch():
    """Class images blended with unrelated images."""
    fractions = [*np.geomspace(0.005, 0.2, 20), *[1] * OUTLIER_COUNT]
    return encode_zip({
        f"{index}.png": encode_float_image((1 - fraction) * make_class_image(100 + index)
                                           + fraction * make_image(100 + index, 8, 8))
        for index, fraction in enumerate(fractions)})


def run_jobs(api):
    vectors = make_subspace_matrix(rows=200).astype(
        np.float32)[40:]  # the test scores the other rows as new
    images = (make_subspace_matrix(rows=40, cols=16) * 100 + 128).astype(np.uint8).reshape(-1, 4, 4)
    uploads = {
        "clustered": (vectors, {}, {"clusters": 3}),
        "published": (vectors, {}, {"method": "rgraph", "contamination": 0.1}),
        "dropped": (make_table_csv(), {"missing": "drop", "name": "orders.csv"}, {}),
        "filled": (make_table_csv(), {"missing": "mean"}, {}),
        "images": (np.concatenate([images, images[:2]]), {}, {}),
        "typed": (make_typed_table(), {"name": "typed.csv"}, {}),
        "clean": (encode_csv(make_typed_records(120, seed=1)), {}, {"ignore_columns": ["day"]}),
        "labelled": (make_labelled_vectors()[0], {}, {"clusters": "auto"}),
        "archive": (make_image_archive(), {"name": "train.zip"}, {}),
    }
    return {name: api.wait_for_job(
        api.submit_job(api.upload_dataset(body, **options)["id"], **params)["id"])
            for name, (body, options, params) in uploads.items()}


def publish_models(api, jobs):
    """Returns a record for each model version, and the files of models.tar.xz by name."""
    batches = {"orders": make_typed_batch(), "vectors": make_labelled_vectors()[1],
               "images": make_image_batch()}
    versions, files = {}, {f"{name}.batch": batch for name, batch in batches.items()}
    for name, job, options in [("orders", "clean", {}),
                               ("orders", "typed", {"false_alarm_rate": 0.08}),
                               ("vectors", "labelled", {}),
                               ("images", "archive", {"false_alarm_rate": 0.1})]:
        path = f"/v1/models/{name}"
        model = api.request("PUT", path,
                            json={"job": jobs[job]["id"], **options}).expect_status(201).json
        key = f"{name}-v{model['version']}"
        files[f"{key}.rgraph"] = api.get(f"{path}/export").expect_status(200).body
        versions[key] = {
            "name": name, "version": model["version"],
            "false_alarm_rate": model["false_alarm_rate"], "outlier_count": OUTLIER_COUNT,
            "reply": api.post(f"{path}/score", batches[name]).expect_status(200).json}
    return versions, files


def populate_store(server):
    """Returns the recording and the exported models. Kills the server with one job running and one
    queued."""
    api = server.api
    jobs, long_dataset = run_jobs(api), api.upload_dataset(make_long_json())["id"]
    large_archive = api.upload_dataset(make_large_image_archive(), name="large.zip")["id"]
    models, files = publish_models(api, jobs)
    paths = [f"/v1/datasets/{long_dataset}",
             f"/v1/datasets/{long_dataset}/rows?rows=0,130,999", "/v1/models",
             f"/v1/datasets/{large_archive}", f"/v1/datasets/{large_archive}/rows?rows=0,130",
             *sorted({f"/v1/models/{model['name']}" for model in models.values()}),
             f"/v1/datasets/{jobs['typed']['dataset']}/rows?rows=20,40,60,80,101"]
    for job in jobs.values():
        paths += [f"/v1/jobs/{job['id']}{part}"
                  for part in ("", "/scores", "/histogram", "/graph", "/rows/3")]
        paths += [f"/v1/datasets/{job['dataset']}{part}" for part in ("", "/rows?rows=0,9,39")]
    replies = {path: api.get(path).expect_status(200).text for path in paths}

    slow_matrix = np.random.default_rng(0).integers(-2, 2, size=(2500, 16), dtype=np.int8)
    jobs["running"] = api.submit_job(api.upload_dataset(slow_matrix)["id"], alpha=8)
    jobs["queued"] = api.submit_job(jobs["running"]["dataset"])
    wait_for_checkpoint(server)
    server.kill()
    assert [line["status"] for line in server.read_log("job")
            if line["job"] == jobs["running"]["id"]][-1] == "running"
    return {"jobs": {name: {"id": job["id"], "dataset": job["dataset"]}
                     for name, job in jobs.items()},
            "table": make_table_csv(), "replies": replies, "models": models}, files


def dump_sqlite(server):
    path = server.data_dir / "rgraph.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path.read_bytes()


def dump_postgresql(server):
    dump = subprocess.check_output(
        [find_program("pg_dump"), "--no-owner", server.settings["database"]])
    return b"\n".join(line for line in dump.splitlines()
                      if not line.startswith((b"--", b"\\restrict", b"\\unrestrict")))


def main():
    # The current OpenAPI document does not describe the release.
    contract.validate_reply = lambda *_: None
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
    directory = Path(__file__).parent / version
    directory.mkdir(exist_ok=True)
    with Postgres() as postgres:
        for name, url, dump_store in [("sqlite", None, dump_sqlite),
                                      ("postgresql", postgres.url, dump_postgresql)]:
            with (tempfile.TemporaryDirectory() as temp_directory,
                  Server(temp_directory, database=url, threads=1, max_running_jobs=1,
                         checkpoint_seconds=0.01) as server):
                recording, files = populate_store(server)
                if name == "sqlite":
                    blobs = {f"blobs/{path.name}": path.read_bytes()
                             for path in server.data_dir.glob("blobs/*")}
                    assert blobs
                    (directory / "sqlite.blobs.tar.xz").write_bytes(encode_tar(blobs, "w:xz"))
                    (directory / "models.tar.xz").write_bytes(encode_tar(files, "w:xz"))
                (directory / f"{name}.json.xz").write_bytes(
                    lzma.compress(json.dumps(recording).encode()))
                (directory / f"{name}.store.xz").write_bytes(lzma.compress(dump_store(server)))


if __name__ == "__main__":
    main()
