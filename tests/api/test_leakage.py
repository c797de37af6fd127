"""Near duplicates of images, their originals, splits and leakage."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from support.images import encode_image, encode_tar, make_image

EDITS = {
    "halved": lambda image: image.resize((48, 36)),
    "cropped": lambda image: image.crop((8, 2, 94, 66)),
    "mirrored": ImageOps.mirror,
    "darkened": lambda image: ImageEnhance.Brightness(image).enhance(0.7),
    "recompressed": lambda image: image,
}


def make_scene(seed):
    """Returns a colour image with detail at several scales."""
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).resize((96, 72))
              for side in (4, 12)]
    return Image.blend(*layers, 0.4)


def encode_edit(name, seed):
    return encode_image(EDITS[name](make_scene(seed)), "JPEG",
                        quality=30 if name == "recompressed" else 85)


def make_scene_files(directory, seeds):
    return {f"{directory}{seed}.png": encode_image(make_scene(seed)) for seed in seeds}


def run_job(api, files, **options):
    dataset = api.upload_dataset(encode_tar(files), **options)
    return api.wait_for_job(api.submit_job(dataset["id"], features="pixels")["id"])


def get_originals(api, job):
    """Maps the id of each duplicate to that of its original."""
    rows = api.get_scores(job["id"])["rows"]
    return {row["id"]: rows[row["duplicate_of"]]["id"] for row in rows
            if row["duplicate_of"] is not None}


def test_edited_images_duplicate_the_best_file(api):
    edits = {f"{name}.jpg": encode_edit(name, seed) for seed, name in enumerate(EDITS)}
    job = run_job(api, edits | make_scene_files("", range(40)))
    assert get_originals(api, job) == {path: f"{seed}.png" for seed, path in enumerate(edits)}
    assert job["result"]["duplicates"] == len(EDITS) and "leaked" not in job["result"]


def test_original_is_the_colour_image_of_the_highest_resolution(api):
    grey = ImageOps.autocontrast(make_scene(0).convert("L"))
    files = make_scene_files("", range(40)) | {
        "grey.png": encode_image(grey),
        "large.png": encode_image(make_scene(1).resize((192, 144), Image.NEAREST))}
    job = run_job(api, files)
    assert get_originals(api, job) == {"grey.png": "0.png", "1.png": "large.png"}
    assert job["result"]["issues"]["odd_size"] == 0


def test_images_that_share_only_a_frame_are_not_duplicates(api):
    framed = {f"framed{seed}.png": encode_image(
        ImageOps.expand(ImageEnhance.Brightness(make_scene(seed)).enhance(0.5), 8, "white"))
        for seed in (100, 101)}
    assert get_originals(api, run_job(api, make_scene_files("", range(40)) | framed)) == {}


def test_dark_duplicate_is_not_the_original(api):
    images = np.stack([make_image(7) // 8] + [make_image(i) for i in range(60)])
    images[8] = images[0] * 8
    assert get_originals(api, api.run_job(images, features="pixels")) == {"0": "8"}


def test_aligned_images_are_not_duplicates(api):
    files = {f"{i}.png": encode_image(Image.blend(make_scene(0), make_scene(1 + i), 0.15))
             for i in range(40)}
    files["mirrored.png"] = encode_image(
        ImageOps.mirror(Image.blend(make_scene(0), make_scene(1), 0.15)))
    assert [set(pair) for pair in get_originals(api, run_job(api, files)).items()] == [
        {"0.png", "mirrored.png"}]


@pytest.mark.cpu_intensive
def test_duplicates_are_found_in_a_large_set(api):
    images = np.random.default_rng(0).integers(0, 256, (4200, 8, 8), np.uint8)
    images[-20:] = images[:20, :, ::-1]
    files = {f"{i}.bmp": encode_image(image.repeat(4, 0).repeat(4, 1), "BMP")
             for i, image in enumerate(images)}
    pairs = get_originals(api, run_job(api, files, image_shape="2x4")).items()
    assert {frozenset(pair) for pair in pairs} >= {
        frozenset({f"{i}.bmp", f"{4180 + i}.bmp"}) for i in range(20)}


def test_test_images_with_a_training_duplicate_are_leaked(api):
    files = (make_scene_files("set/test/a/", range(10)) | make_scene_files("set/val/a/", [1, 10])
             | make_scene_files("set/train/b/", range(11, 40))
             | {"set/train/a/small.jpg": encode_edit("halved", 0),
                "set/train/b/again.jpg": encode_edit("mirrored", 11)})
    job = run_job(api, files)
    rows = api.get_scores(job["id"])["rows"]
    assert [[row["split"], row["label"]] for row in rows] == [p.split("/")[1:3] for p in files]
    assert (job["result"]["duplicates"], job["result"]["leaked"]) == (3, 1)
    leaked, = api.get_scores(job["id"], leaked_only="true")["rows"]
    assert leaked["id"] == "set/test/a/0.png" and leaked["leaked"]
    assert rows[leaked["duplicate_of"]]["id"] == "set/train/a/small.jpg"


@pytest.mark.parametrize("directories, splits, labels", [
    ("train/a train/b train/b", ["train"] * 3, ["a", "b", "b"]),
    ("Train/images test/images test/images", ["Train", "test", "test"], [None] * 3),
    ("train/train train/car val/car", ["train", "train", "val"], ["train", "car", "car"]),
    ("a/train a/test b/test", ["train", "test", "test"], ["a", "a", "b"]),
    ("train/a test extra/b", ["train", "test", None], ["a", None, "b"]),
    ("valid invalid test", [None] * 3, ["valid", "invalid", "test"]),
    ("train car bus", [None] * 3, ["train", "car", "bus"]),
])
def test_split_directories(api, directories, splits, labels):
    job = run_job(api, {f"{directory}/{i}.png": encode_image(make_image(i))
                        for i, directory in enumerate(directories.split())})
    rows = api.get_scores(job["id"])["rows"]
    assert [row.get("split") for row in rows] == splits
    assert [row.get("label") for row in rows] == labels


def test_split_column_of_a_table(api):
    values = np.random.default_rng(0).normal(size=(30, 2)).round(4)
    values[20], values[1] = values[0], values[2]
    lines = [f"{x},{y},{'test' if i < 10 else 'train'}" for i, (x, y) in enumerate(values)]
    body = "\n".join(["x,y,part", *lines]).encode()
    dataset = api.upload_dataset(body, split_column="part")
    assert dataset["columns"] == ["x", "y"]
    job = api.wait_for_job(api.submit_job(dataset["id"])["id"])
    assert get_originals(api, job) == {"0": "20", "2": "1"}
    assert [row["row"] for row in api.get_scores(job["id"], leaked_only="true")["rows"]] == [0]
    api.post(f"/v1/jobs/{job['id']}/score", body).expect_status(200)
    api.try_upload(body, split_column="x").expect_problem(400, "train or training")
    api.get(f"/v1/jobs/{api.run_job(body)['id']}/scores",
            leaked_only="true").expect_problem(400, "no splits")


def test_new_images_name_their_reference_duplicate(api):
    job = run_job(api, make_scene_files("", range(30)))["id"]
    api.publish_model(job, "scenes")
    body = encode_tar({name: encode_edit(name, 3 + i) for i, name in enumerate(EDITS)}
                      | make_scene_files("new", [99]))
    for path in (f"jobs/{job}", "models/scenes"):
        rows = api.post(f"/v1/{path}/score", body).json["rows"]
        assert [(row["duplicate_of"], row["duplicate_of_id"]) for row in rows] == [
            *((3 + i, f"{3 + i}.png") for i in range(len(EDITS))), (None, None)]
