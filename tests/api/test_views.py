"""The counts, filters and pictures from which a client builds its views of a result."""

import base64
import collections
import io

import numpy as np
import pytest
from PIL import Image

from support.images import encode_image, encode_zip, make_image
from support.network import write_network
from support.orders import encode_csv, make_faulty_orders


def decode_picture(content):
    return np.asarray(Image.open(io.BytesIO(content)), float)


def test_cells_are_counted_by_column_and_kind(api):
    job = api.run_job(encode_csv(make_faulty_orders()))["id"]
    path = f"/v1/jobs/{job}/cells"
    api.request("PATCH", f"/v1/jobs/{job}/reviews",
                json={"reviews": [{"row": 3, "cells": {"weight": 1}}]}).expect_status(200)
    cells = api.get(path).json["cells"]
    counts = api.get(path, counts=True).json["counts"]
    assert {(entry["column"], entry["name"], entry["kind"]): entry["total"]
            for entry in counts} == collections.Counter(
        (cell["column"], cell["name"], cell["kind"]) for cell in cells)
    assert api.get(path, unreviewed_only=True).json["cells"] == [
        cell for cell in cells if cell["row"] != 3]
    assert api.get(path, unreviewed_only=True, kind="reviewed").json["total"] == 0


def test_reason_column_is_the_number_of_a_repeated_name(api):
    text = encode_csv(make_faulty_orders()).replace("day", "city", 1)
    rows = api.get_scores(api.run_job(text)["id"], explain=True)["rows"]
    assert rows[11]["reason_column"] == 1 and isinstance(rows[7]["reason_column"], str)


def test_splits_are_counted_and_filtered(api):
    job = api.run_job(encode_zip({f"{'train' if seed % 4 else 'test'}/{seed}.png":
                                  encode_image(make_image(seed)) for seed in range(20)}))
    assert api.get(f"/v1/datasets/{job['dataset']}").json["splits"] == [
        {"name": "test", "rows": 5}, {"name": "train", "rows": 15}]
    assert list(api.get_column(job["id"], "split", split="test")) == ["test"] * 5


@pytest.mark.parametrize("convert", [lambda pixels: np.uint16(16 * pixels),
                                     lambda pixels: (pixels - 100) / 60], ids=["uint16", "z-score"])
def test_pictures_share_the_range_of_their_dataset(api, convert):
    pixels = np.stack([make_image(seed) for seed in range(60)]).astype(float)
    pixels[0] //= 20
    job = api.run_job(convert(pixels))
    reply = api.post(f"/v1/jobs/{job['id']}/score", convert(pixels[:2]), pictures=True, limit=2)
    for row, text in enumerate(reply.expect_status(200).json["pictures"]):
        stored = api.get(f"/v1/datasets/{job['dataset']}/rows/{row}/picture").body
        assert base64.b64decode(text) == stored
        assert decode_picture(stored).mean() == pytest.approx(pixels[row].mean(), abs=4)
    api.post(f"/v1/jobs/{job['id']}/score", pixels[:2], pictures=True).expect_problem(400, "limit")


def test_embedded_new_images_have_their_own_pictures(start_server, tmp_path):
    api = start_server(embedding_model=write_network(tmp_path / "tiny.onnx")).api
    job = api.run_job(encode_zip({f"{seed}.png": encode_image(make_image(seed, 48, 64, 3))
                                  for seed in range(20)}), features="embedding")
    image = np.full((90, 40, 3), (200, 30, 30), np.uint8)
    reply = api.post(f"/v1/jobs/{job['id']}/score", encode_image(image), pictures=True, limit=1)
    picture = decode_picture(base64.b64decode(reply.expect_status(200).json["pictures"][0]))
    assert picture == pytest.approx(image, abs=4)


def test_reason_of_an_odd_image_says_where_it_differs(api):
    rng = np.random.default_rng(0)
    images = np.uint8(rng.normal(120, 4, (80, 18, 18)) + rng.normal(0, 10, (80, 1, 1)))
    images[5, :4, -4:], images[9, -4:, 7:11] = 200, 40
    reasons = api.get_column(api.run_job(images)["id"], "reason", explain=True)
    assert reasons[5].endswith("at the top right, where it is brighter than similar images")
    assert reasons[9].endswith("at the bottom, where it is darker than similar images")
