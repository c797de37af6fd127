"""Images are displayed as they are, with their splits, names, labels and reasons."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from support.images import encode_image, encode_zip, make_image
from support.network import write_network

# Returns the width, height and mean red, green and blue of each canvas that has been drawn.
MEASURE_CANVASES = """return [...document.querySelectorAll(arguments[0] + " canvas:not(.loading)")]
  .map((canvas) => {
    const {width, height} = canvas;
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    return [width, height, ...[0, 1, 2].map((channel) => data
      .reduce((sum, value, index) => sum + (index % 4 === channel) * value, 0) / width / height)];
  })"""


def measure_canvases(page, selector, count):
    return page.wait_until(
        lambda: len(found := page.run_script(MEASURE_CANVASES, selector)) == count and found)


def measure_image(image):
    return pytest.approx([*image.size, *np.mean(image, axis=(0, 1))], abs=3)


def make_scene(seed, size=(96, 64)):
    """Returns a reddish image with detail at several scales."""
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(np.uint8(rng.integers(0, 256, (side, side, 3)) * [1, 0.5, 0.3]))
              .resize(size) for side in (4, 12)]
    return Image.blend(*layers, 0.4)


def test_photographs_splits_leaks_and_new_images(page, start_server, tmp_path):
    server = start_server(embedding_model=write_network(tmp_path / "tiny.onnx", delay_steps=16))
    api = server.api
    images = {f"{'train' if seed % 5 else 'test'}/{'ab'[seed % 2]}/{seed}.png": make_scene(seed)
              for seed in range(30)}
    images["train/a/tall.png"] = make_scene(30, (64, 120))
    images["test/a/twin.png"] = ImageOps.mirror(images["train/a/tall.png"])
    job = api.run_job(encode_zip({path: encode_image(image) for path, image in images.items()}),
                      features="embedding")
    page.open_job(server, job, "?list=leaked")
    page.wait_for_text("Leaked 1", "tall.png Original train", "twin.png Copy test Leaked")
    assert measure_canvases(page, ".pairs", 2) == [measure_image(images["train/a/tall.png"])] * 2
    page.click("Splits 2")
    page.wait_for_text("test 7 train 25")
    assert sorted(page.get_texts(".tile > .name")) == sorted(
        path for path in images if path.startswith("test"))

    api.request("PUT", "/v1/models/scenes",
                json={"job": job["id"], "false_alarm_rate": 0.2}).expect_status(201)
    odd = Image.merge("RGB", make_scene(40, (70, 100)).split()[::-1])
    page.open(server, "#/models/scenes")
    page.choose_file("new.zip", encode_zip({"a/odd.png": encode_image(odd)}))
    page.wait_for_text("1 of 1 new row flagged", "shows something unlike the others")
    assert "→" not in page.get_texts(".tile")[0]
    page.find_element(".tile").click()
    assert measure_canvases(page, "dialog", 1) == [measure_image(odd)]

    many = np.random.default_rng(0).integers(0, 256, (5000, 16, 16), np.uint8)
    unfinished = api.submit_job(api.upload_dataset(many)["id"], features="embedding")
    page.open(server, f"#/jobs/{unfinished['id']}")
    page.wait_for_text("Embedding the images", "%")
    page.click("Cancel")


def test_dark_image_of_a_standardised_array_stays_dark(page, server, api):
    pixels = np.stack([make_image(seed) for seed in range(60)]).astype(float)
    pixels[0] //= 10
    page.open_job(server, api.run_job((pixels - 100) / 60), "?list=issues&group=dark")
    [(_, _, brightness, _, _)] = measure_canvases(page, ".ranking", 1)
    assert brightness == pytest.approx(pixels[0].mean(), abs=4)


def test_long_names_stay_distinct_and_downloads_follow_the_list(page, server, api):
    classes = [f"{'machine-parts-' * 3}{name}{'-from-the-north-plant' * 3}" for name in "abc"]
    rng, files = np.random.default_rng(0), {}
    for number in range(90):
        pixels = np.uint8(0.9 * make_image(number % 3) + rng.uniform(0, 25, size=(24, 24)))
        label = classes[{1: 0, 4: 0, 2: 1}.get(number, number % 3)]
        files[f"{label}/{'scan-' * 6}{number:02}{'-export' * 6}.png"] = encode_image(pixels)
    job = api.wait_for_job(
        api.submit_job(api.upload_dataset(encode_zip(files), name="parts.zip")["id"])["id"])
    page.open_job(server, job, "?list=outliers")
    assert len(set(page.get_texts(".tile > .name"))) == 36
    assert len(set(page.get_texts(".tile .labels .name"))) == 3

    page.click("Wrong labels 3")
    page.find_element(".groups + .groups a").click()
    page.click("Download these 2 rows")
    saved = page.read_downloaded_rows("parts-labels.csv")
    assert [(row["label"], row["suggested_label"]) for row in saved] == [tuple(classes[:2])] * 2
    page.fill_field("find", "-04-", "\n")
    page.click("Download this row")
    assert ["-04-" in row["id"] for row in page.read_downloaded_rows("parts-labels.csv")] == [True]

    page.click("Review")
    page.click("Wrong labels")
    page.wait_for_text("Relabel")
    page.press_keys("n")
    page.wait_for_text("Wrong labels 2")
    page.press_keys("a")
    page.wait_for_text("Relabelled")
    reviews = api.get(f"/v1/jobs/{job['id']}/reviews").json["reviews"]
    assert sorted(review["id"].startswith(review["label"]) for review in reviews) == [False, True]
