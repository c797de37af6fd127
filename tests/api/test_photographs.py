"""Photographs are embedded as a phase of the job. Most tests use a tiny generated network."""

import io

import numpy as np
import pytest
from PIL import Image

from support.client import wait_until
from support.images import encode_image, encode_zip
from support.jobs import execute_sql, get_job, get_metric, get_warnings, wait_for_checkpoint
from support.network import write_network

COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}
MEANS, DEVIATIONS = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def make_photograph(seed, colour=COLOURS["red"], size=(120, 90)):
    """Returns smooth random shading around `colour`. No two are aligned."""
    shading = np.random.default_rng(seed).normal(0, 14, (6, 6, 1)) + colour
    return Image.fromarray(shading.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)


def make_files(count=40):
    return {f"{seed:03}.jpg": encode_image(make_photograph(seed), "JPEG") for seed in range(count)}


def get_centre_box(image):
    """Returns the square of 7/8 of the shorter side, extended to half of the longer one."""
    width, height = (max(0.875 * min(image.size), side / 2) for side in image.size)
    left, top = (image.width - width) / 2, (image.height - height) / 2
    return left, top, left + width, top + height


def get_embeddings(api, job):
    return np.load(io.BytesIO(api.get(f"/v1/jobs/{job}/embeddings").expect_status(200).body))


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "tiny.onnx")


@pytest.fixture(scope="module")
def slow_network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "slow.onnx", delay_steps=6)


@pytest.fixture(scope="module")
def embedding_server(new_server, network):
    with new_server(embedding_model=network) as server:
        yield server


@pytest.fixture(scope="module")
def embedding_api(embedding_server):
    return embedding_server.api


def test_bundled_network_finds_the_image_with_another_subject(start_server):
    """All images have the same colours, and differ in position and orientation."""
    def draw(seed, is_striped):
        rng, (y, x) = np.random.default_rng(seed), np.mgrid[:96, :96]
        angle, (top, left) = rng.uniform(0, np.pi), rng.uniform(30, 66, 2)
        mask = (np.sin((x * np.cos(angle) + y * np.sin(angle)) / 4) > 0 if is_striped
                else np.hypot(y - top, x - left) < rng.uniform(18, 28))
        return encode_image(np.where(mask[..., None], COLOURS["red"], COLOURS["blue"]).astype("u1"))

    server = start_server(embedding_model=None)
    assert server.api.get("/v1/service").json["embedding_model"] == "dinov2-small"
    with open(f"/proc/{server.process.pid}/maps") as maps:
        assert "onnxruntime" not in maps.read()
    job = server.api.run_job(encode_zip({f"{i:02}.png": draw(i, i == 7) for i in range(12)}),
                             features="embedding")
    assert job["result"]["top"][0]["id"] == "07.png"
    assert get_embeddings(server.api, job["id"]).shape == (12, 384)


def test_embeddings_are_those_of_the_centre_of_the_upright_image(embedding_api):
    images = [make_photograph(seed, size=size) for seed, size in
              enumerate([(120, 90), (900, 600), (64, 200), (40, 32), (300, 300)] * 2)]
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [encode_image(image, "JPEG", quality=95) for image in images[:4]]
    files += [encode_image(images[4].rotate(90), "JPEG", exif=exif)]
    files += [encode_image(image) for image in images[5:]] + [b"corrupt"]
    job = embedding_api.run_job(encode_zip({f"{i:02}.jpg": file for i, file in enumerate(files)}))
    assert job["params"]["features"] == "embedding"
    assert job["result"]["embedding_model"].startswith("tiny@")

    *embeddings, unreadable = get_embeddings(embedding_api, job["id"])
    assert np.isnan(unreadable).all()
    for row, (embedding, image) in enumerate(zip(embeddings, images, strict=True)):
        expected = np.asarray(image.resize((4, 4), Image.BOX, get_centre_box(image)))
        length = np.linalg.norm((expected / 255 - MEANS) / DEVIATIONS)
        actual = length * embedding.reshape(3, 4, 4).transpose(1, 2, 0)
        np.testing.assert_allclose((actual * DEVIATIONS + MEANS) * 255, expected, atol=4)
        reply = embedding_api.get(f"/v1/datasets/{job['dataset']}/rows/{row}/picture")
        picture = Image.open(io.BytesIO(reply.expect_status(200).body))
        assert picture.width / picture.height == pytest.approx(image.width / image.height, rel=0.02)
        np.testing.assert_allclose(picture.resize((4, 4), Image.BOX),
                                   image.resize((4, 4), Image.BOX), atol=4)


def test_auto_embeds_only_unaligned_images(embedding_api):
    photographs = np.array([make_photograph(seed, size=(32, 32)) for seed in range(40)])
    aligned = photographs // 2 + photographs[0] // 2
    noise = np.random.default_rng(0).integers(0, 256, photographs.shape, np.uint8)
    for images, expected in [(photographs, "embedding"), (photographs / 255, "embedding"),
                             (aligned, "pixels"), (noise, "pixels"),
                             (photographs[:, :28, :28], "pixels")]:
        job = embedding_api.run_job(np.ascontiguousarray(images))
        assert job["params"]["features"] == expected
        assert "photographs_as_pixels" not in get_warnings(job)


def test_labels_reasons_and_new_images_use_the_embeddings(embedding_api):
    names = ["red", "green"] * 30
    files = {f"{name}/{seed}.jpg": encode_image(make_photograph(seed, COLOURS[name]), "JPEG")
             for seed, name in enumerate(names)}
    files["green/wrong.jpg"] = encode_image(make_photograph(100), "JPEG")
    job = embedding_api.run_job(encode_zip(files))["id"]
    rows = embedding_api.get_scores(job, explain=True)["rows"]
    wrong, = [row for row in rows if row["wrong_label"]]
    assert wrong["reason"] == 'the image is labelled "green", but resembles those labelled "red"'
    explanation = embedding_api.get(f"/v1/jobs/{job}/rows/{wrong['row']}").expect_status(200).json
    assert explanation["represented_by"][0]["label"] == "red"

    embedding_api.request("PATCH", f"/v1/jobs/{job}/reviews", json={
        "reviews": [{"id": "red/0.jpg", "label": "blue"}]}).expect_status(200)
    corrected, = embedding_api.get_scores(job, to_fix=True, explain=True, id="red/0.jpg")["rows"]
    assert (corrected["label"], corrected["suggested_label"]) == ("red", "blue")
    assert corrected["reason"] == 'the label is "red", which a review corrects to "blue"'
    embedding_api.get(f"/v1/jobs/{job}/corrected").expect_problem(400, "a set of images")

    new_files = {f"{name}.png": encode_image(make_photograph(200, colour, (500, 400)))
                 for name, colour in COLOURS.items()} | {"corrupt.png": b"corrupt"}
    reply = embedding_api.post(f"/v1/jobs/{job}/score", encode_zip(new_files), explain=True)
    red, green, blue, corrupt = reply.expect_status(200).json["rows"]
    assert (red["suggested_label"], green["suggested_label"]) == ("red", "green")
    assert blue["outlier"]
    assert blue["score"] > max(red["score"], green["score"])
    assert corrupt["score"] is None


def test_model_scores_only_with_its_own_network(embedding_api, start_server, network, tmp_path):
    job = embedding_api.run_job(encode_zip(make_files() | {"corrupt.png": b"corrupt"}))
    model = embedding_api.publish_model(job["id"], "red")
    assert model["embedding_model"] == job["result"]["embedding_model"]
    exported = embedding_api.get("/v1/models/red/export").expect_status(200).body
    image = encode_image(make_photograph(99, COLOURS["blue"]))
    expected = embedding_api.post("/v1/models/red/score", image).expect_status(200).json["rows"]
    assert expected[0]["outlier"]

    def score_with(path):
        api = start_server(embedding_model=path).api
        api.request("PUT", "/v1/models/red", exported).expect_status(201)
        return api.post("/v1/models/red/score", image)

    (tmp_path / "renamed.onnx").write_bytes(network.read_bytes())
    assert score_with(tmp_path / "renamed.onnx").expect_status(200).json["rows"] == expected
    score_with(write_network(tmp_path / "other.onnx", size=64)).expect_problem(
        409, model["embedding_model"], "other@")
    score_with("none").expect_problem(409, "no network")


def test_embeddings_are_stored_once_and_deleted_with_the_dataset(start_server, network):
    server = start_server(embedding_model=network, checkpoint_seconds=86400)
    dataset = server.api.upload_dataset(encode_zip(make_files()))["id"]
    upload_tile_count = get_metric(server, "tiles_total")
    first = server.api.wait_for_job(server.api.submit_job(dataset)["id"])
    first_tile_count = get_metric(server, "tiles_total") - upload_tile_count
    scores = server.api.get_scores(first["id"], explain=True)
    server.api.delete(f"/v1/jobs/{first['id']}").expect_status(204)
    server.restart()
    second = server.api.wait_for_job(server.api.submit_job(dataset)["id"])
    assert get_metric(server, "tiles_total") == first_tile_count - 20  # two images in each
    assert server.api.get_scores(second["id"], explain=True) == scores
    server.api.delete(f"/v1/jobs/{second['id']}").expect_status(204)
    server.api.delete(f"/v1/datasets/{dataset}").expect_status(204)
    wait_until(lambda: execute_sql(server, "SELECT COUNT(*) FROM blobs") == 0)


def test_embedding_resumes_after_a_kill_on_other_threads(start_server, slow_network, embedding_api):
    body = encode_zip(make_files(240))  # enough that the kill precedes the end of the phase
    server = start_server(embedding_model=slow_network, threads=1, checkpoint_seconds=0.01,
                          lease_seconds=1)
    job = server.api.submit_job(server.api.upload_dataset(body)["id"])["id"]
    wait_for_checkpoint(server)
    server.kill()
    server.settings["threads"] = 3
    server.start()
    assert server.api.wait_for_job(job)["status"] == "succeeded"
    assert get_metric(server, "tasks_imported_total") > 0
    np.testing.assert_array_equal(get_embeddings(server.api, job),
                                  get_embeddings(embedding_api, embedding_api.run_job(body)["id"]))


def test_embedding_reports_progress_and_can_be_canceled(start_server, slow_network):
    server = start_server(embedding_model=slow_network, threads=1)
    images = np.zeros((5000, 8, 8), np.uint8)
    job = server.api.submit_job(server.api.upload_dataset(images)["id"], features="embedding")["id"]
    wait_until(lambda: get_job(server.api, job)["progress"]["eta_seconds"])
    assert get_job(server.api, job)["progress"]["phase"] == "embed"
    assert server.api.post(f"/v1/jobs/{job}/cancel").json["status"] == "canceled"
    wait_until(lambda: get_metric(server, "jobs_running") == 0)


def test_workers_share_the_embedding(store, start_server, slow_network, embedding_api):
    if store != "postgresql":
        pytest.skip("needs --store postgresql")
    settings = {"embedding_model": slow_network, "threads": 1, "checkpoint_seconds": 0.01}
    first = start_server(**settings)
    second = start_server(database=first.settings["database"], role="worker", **settings)
    body = encode_zip(make_files(240))
    job = first.api.run_job(body)["id"]
    assert min(get_metric(node, "tasks_stored_total") for node in (first, second)) > 0
    np.testing.assert_array_equal(get_embeddings(first.api, job),
                                  get_embeddings(embedding_api, embedding_api.run_job(body)["id"]))


def test_without_a_network_photographs_are_compared_by_pixels(api):
    assert api.get("/v1/service").json["embedding_model"] is None
    job = api.run_job(encode_zip({f"{'ab'[i % 2]}/{name}": file
                                  for i, (name, file) in enumerate(make_files().items())}))
    assert job["params"]["features"] == "pixels"
    assert "photographs_as_pixels" in get_warnings(job)
    assert job["result"]["wrong_labels"] == 0
    api.get(f"/v1/jobs/{job['id']}/embeddings").expect_problem(409, "features=embedding")
    api.post("/v1/jobs", json={"dataset": job["dataset"], "features": "embedding"}).expect_problem(
        400, "embedding_model")


def test_invalid_requests_are_rejected(embedding_api):
    rows = np.random.default_rng(0).random((20, 5))
    embedding_api.post("/v1/detect", rows, features="embedding").expect_problem(400, "images")
    embedding_api.post("/v1/detect", rows, features="colour").expect_problem(400, "auto, pixels")
    dataset = embedding_api.upload_dataset(rows)["id"]
    embedding_api.get(f"/v1/datasets/{dataset}/rows/0/picture").expect_problem(404, "images")


def test_wide_network_is_planned_for_and_must_fit_in_memory(start_server, tmp_path):
    path, body = write_network(tmp_path / "wide.onnx", grid=16), encode_zip(make_files(10))
    api = start_server(embedding_model=path).api
    assert get_embeddings(api, api.run_job(body)["id"]).shape == (10, 768)
    start_server(embedding_model=path, memory_bytes="24MiB").api.post(
        "/v1/detect", body).expect_problem(413, "memory_bytes")


def test_invalid_network_is_reported(start_server, new_server, tmp_path):
    server = new_server(embedding_model=tmp_path / "absent.onnx")
    with pytest.raises(AssertionError, match="embedding_model must be an ONNX file"):
        server.start()
    (tmp_path / "corrupt.onnx").write_bytes(b"corrupt")
    api = start_server(embedding_model=tmp_path / "corrupt.onnx").api
    dataset = api.upload_dataset(encode_zip(make_files(10)))["id"]
    job = api.wait_for_job(api.submit_job(dataset)["id"])
    assert "The network corrupt (embedding_model) failed" in job["error"]["detail"]
