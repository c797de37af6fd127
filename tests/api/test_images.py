"""Image archives and image quality issues."""

import struct
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from support.data import encode_npy
from support.images import (
    encode_float_tiff,
    encode_image,
    encode_npz,
    encode_rle_bmp,
    encode_tar,
    encode_zip,
    make_black_png,
    make_image,
)
from support.uploads import encode_form, get_values_and_ids

ARCHIVE_ENCODERS = {
    "zip": encode_zip,
    "stored zip": lambda files: encode_zip(files, zipfile.ZIP_STORED),
    "tar": encode_tar,
    "GNU tar": lambda files: encode_tar(files, format=tarfile.GNU_FORMAT),
    "tar.gz": lambda files: encode_tar(files, "w:gz"),
    "zero-padded tar.gz": lambda files: encode_tar(files, "w:gz") + bytes(5000),
}
ORIENTATION = 0x112


def make_png_files(count, **shape):
    return {f"{i}.png": encode_image(make_image(i, **shape)) for i in range(count)}


def upload_and_get_pixels(api, files, **options):
    """Returns the stored pixels by file path, and the dataset."""
    dataset = api.upload_dataset(encode_zip(files), **options)
    values, ids = get_values_and_ids(api, dataset)
    return dict(
        zip(ids, values.reshape(-1, *dataset["image_shape"]).squeeze(), strict=True)), dataset


def run_and_get_rows(api, body):
    return {row["id"]: row for row in api.get_scores(api.run_job(body)["id"])["rows"]}


@pytest.mark.parametrize("encode_archive", ARCHIVE_ENCODERS.values(), ids=ARCHIVE_ENCODERS)
def test_image_path_is_id_and_directory_is_label(api, encode_archive):
    paths = ["set/cat/0.png", "set/more/cat/1.PNG", "set/Käse 猫/2.png", "set/3.png",
             f"set/dog/{'long' * 40}.jpg", "set/../../dog/5.png"]
    files = {path: encode_image(make_image(i)) for i, path in enumerate(paths)}
    others = dict.fromkeys(["set/.DS_Store", "__MACOSX/set/cat/._0.png", "set/notes.txt",
                            "set/.cache/0.png"], b"\0\5\x16\7")
    dataset = api.upload_dataset(encode_archive(others | files))
    rows = api.get(f"/v1/datasets/{dataset['id']}/rows", rows="0,1,2,3,4,5").json["rows"]
    assert [row["id"] for row in rows] == paths
    assert [row["label"] for row in rows] == ["cat", "cat", "Käse 猫", None, "dog", "dog"]
    assert [row["values"] for row in rows] == [make_image(i).ravel().tolist() for i in range(6)]
    assert (dataset["rows"], dataset["skipped_files"]) == (6, 4)
    assert dataset["skipped_paths"] == ["set/notes.txt"]
    assert dataset["image_shape"] == [24, 24, 1]


def test_single_directory_gives_no_labels(api):
    files = {f"./photos/{path}": content for path, content in make_png_files(5).items()}
    rows = run_and_get_rows(api, encode_tar(files))
    assert list(rows) == [f"photos/{i}.png" for i in range(5)]
    assert all("label" not in row for row in rows.values())


def get_labels(api, body, **options):
    dataset = api.upload_dataset(body, **options)
    indices = ",".join(map(str, range(dataset["rows"])))
    rows = api.get(f"/v1/datasets/{dataset['id']}/rows", rows=indices).json["rows"]
    return [row.get("label") for row in rows]


def make_files_in(directories):
    return {f"{directory}/{i}.png": encode_image(make_image(i))
            for i, directory in enumerate(directories)}


@pytest.mark.parametrize("directories, expected", [
    ("train/a/crops train/b/crops train/b/crops", ["a", "b", "b"]),
    ("a/batch0 a/Batch_1 b/batch0/images b", ["a", "a", "b", "b"]),
    ("part1 part2 part2", ["part1", "part2", "part2"]),
    ("site1/a site2/a site2/b", ["a", "a", "b"]),
    ("caf\u00e9 cafe\u0301 tea", ["caf\u00e9", "caf\u00e9", "tea"]),
])
def test_label_is_the_class_directory(api, directories, expected):
    assert get_labels(api, encode_tar(make_files_in(directories.split()))) == expected


def test_only_visible_skipped_files_give_a_warning(api):
    def get_warnings(path):
        job = api.run_job(encode_zip(make_png_files(20) | {path: b"x"}))
        return {warning["code"]: warning["message"] for warning in job["result"]["warnings"]}

    assert '"7.heic"' in get_warnings("7.heic")["files_skipped"]
    assert "files_skipped" not in get_warnings(".DS_Store")


def test_tar_names_need_charset_unless_utf8(api):
    body = encode_tar(make_files_in(["île", "île", "b"]), format=tarfile.GNU_FORMAT,
                      encoding="latin1")
    api.try_upload(body).expect_problem(400, "356le/0.png")
    assert get_labels(api, body, charset="latin1") == ["île", "île", "b"]


def test_npz_labels_are_decoded_and_composed(api):
    def encode_labels(labels):
        return encode_npz(X=np.eye(3), y=np.array(labels))

    assert get_labels(api, encode_labels(["\u00e9", "e\u0301", "b"])) == ["\u00e9", "\u00e9", "b"]
    latin1_body = encode_labels([b"\xe9", b"\xe8", b"b"])
    api.try_upload(latin1_body).expect_problem(400, "charset")
    assert get_labels(api, latin1_body, charset="latin1") == ["é", "è", "b"]
    api.try_upload(encode_labels(["a", "\udce9", "b"])).expect_problem(400, "U+DCE9")


def test_image_zip_may_start_with_npy_file(api):
    dataset = api.upload_dataset(
        encode_zip({"X.npy": encode_npy(np.eye(9))} | make_png_files(4)))
    assert (dataset["rows"], dataset["skipped_paths"]) == (4, ["X.npy"])


LOSSLESS_FORMATS = [
    ("WEBP", {"lossless": True}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"}),
    ("TIFF", {"big_tiff": True}), ("BMP", {}), ("GIF", {}),
    *((kind, {"save_all": True, "append_images": [Image.new("RGB", (24, 24))], "lossless": True})
      for kind in ("WEBP", "GIF")),
]


@pytest.mark.parametrize("channels", [1, 3])
def test_image_formats_are_detected_by_content(api, channels):
    images = [make_image(i, channels=channels) for i in range(len(LOSSLESS_FORMATS))]
    files = {f"{i}{['', '.jpg', '.dat'][i % 3]}": encode_image(images[i], kind, **options)
             for i, (kind, options) in enumerate(LOSSLESS_FORMATS)}
    actual, _ = upload_and_get_pixels(api, files)
    assert np.array_equal(list(actual.values()), images)


def test_run_length_encoded_bmp(api):
    palette = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)
    images = {size: make_image(size, 24, 20) // (256 // size) for size in (16, 64, 128)}
    files = {f"{size}.bmp": encode_rle_bmp(image, palette[:size]) for size, image in images.items()}
    actual, _ = upload_and_get_pixels(api, files)
    for size, image in images.items():
        assert np.array_equal(actual[f"{size}.bmp"], palette[image])


def test_float_tiff_spans_unit_range_or_its_own(api):
    colour, grey = make_image(0, channels=3), make_image(1)
    grey[0, :2] = 0, 255
    unit, signed = np.float32(grey / 255), np.float32(grey) * 40 - 1000
    unit[0, 0] = np.nan
    actual, _ = upload_and_get_pixels(api, {
        "a.tif": encode_float_tiff(np.float32(colour / 255)),
        "b.tif": encode_float_tiff(colour / 255, is_planar=True),
        "c.tif": encode_float_tiff(np.float32(colour // 4 / 255)),
        "d.tif": encode_image(unit, "TIFF", compression="tiff_lzw"),
        "e.tif": encode_image(signed, "TIFF")})
    assert np.array_equal(list(actual.values()),
                          [colour, colour, colour // 4, *[np.dstack([grey] * 3)] * 2])


def encode_gif_without_reset(pixels, margin):
    """Returns a grey frame on a larger canvas. Its LZW table fills up and is never cleared."""
    clear_code, end_code = 256, 257
    bits, bit_count = clear_code, 9
    for index, code in enumerate([*pixels.ravel().tolist(), end_code]):
        bits |= code << bit_count
        bit_count += min((end_code + index).bit_length(), 12)
    data = bits.to_bytes(bit_count // 8 + 1, "little")
    blocks = [data[start:start + 255] for start in range(0, len(data), 255)]
    height, width = pixels.shape
    return (b"GIF89a" + struct.pack("<2H3x", width + 2 * margin, height + 2 * margin)
            + struct.pack("<c4HB", b",", margin, margin, width, height, 0x87)
            + np.arange(256, dtype=np.uint8).repeat(3).tobytes() + b"\x08"
            + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0;")


def test_gif_with_deferred_clear_code_and_inset_frame(api):
    frames = [make_image(i, 96, 96) for i in range(3)]
    files = {f"{i}.gif": encode_gif_without_reset(frame, 2) for i, frame in enumerate(frames)}
    actual, _ = upload_and_get_pixels(api, files, image_shape="100x100")
    assert np.array_equal(list(actual.values()),
                          [np.pad(frame, 2, constant_values=255) for frame in frames])


def test_csv_header_is_not_mistaken_for_bmp(api):
    assert api.upload_dataset(b"BMI,age\n" + b"21.5,30\n25.1,41\n30.2,52\n")["format"] == "csv"


def test_cp437_zip_names_are_decoded(api):
    body = encode_zip({f".cache\\set\\B{'XY'[i % 2]}r\\{i // 2}.png": encode_image(make_image(i))
                       for i in range(4)}).replace(b"BXr", b"B\x84r").replace(b"BYr", b"B\x94r")
    assert get_values_and_ids(api, api.upload_dataset(body))[1] == [
        f".cache/set/{name}/{i}.png" for i in range(2) for name in ("Bär", "Bör")]


def test_archive_is_accepted_in_multipart_form(api):
    assert api.upload_dataset(
        *encode_form(("set.zip", encode_zip(make_png_files(4))), image_shape="6x6"))["cols"] == 36


def test_last_entry_wins_for_duplicate_path(api):
    actual, dataset = upload_and_get_pixels(
        api, make_png_files(3) | {"./0.png": encode_image(make_image(9))})
    assert (dataset["rows"], dataset["skipped_files"]) == (3, 1)
    assert np.array_equal(actual["0.png"], make_image(9))


@pytest.mark.parametrize("mode, shape", [("L", "24x24"), ("RGB", "24x24x3")])
def test_pixel_formats_match_pillow_on_white_background(api, mode, shape):
    colour = Image.fromarray(make_image(0, channels=3))
    transparent = Image.fromarray(make_image(1, channels=4))
    palette = colour.quantize(16)
    palette.info["transparency"] = 0
    images = {"rgb.png": colour, "grey.png": colour.convert("L"), "bits.png": colour.convert("1"),
              "palette.png": colour.quantize(16), "clear palette.png": palette,
              "rgba.png": transparent, "la.png": transparent.convert("LA")}
    files = {path: encode_image(image) for path, image in images.items()}
    for path, image in [("rgba.tif", transparent), ("la.tif", transparent.convert("LA")),
                        ("rgba.webp", transparent), ("clear.gif", palette)]:
        kind = Image.registered_extensions()[path[path.index("."):]]
        files[path], images[path] = encode_image(image, kind, lossless=True), image
    files["deep.png"] = encode_image(np.asarray(colour.convert("L")).astype(np.uint16) * 257)
    images["deep.png"] = colour.convert("L")
    for path, image, options in [("rgb.jpg", colour, {}), ("cmyk.jpg", colour.convert("CMYK"), {}),
                                 ("grey.jpeg", colour.convert("L"), {}),
                                 ("progressive.jpg", colour, {"progressive": True})]:
        files[path] = encode_image(image, "JPEG", quality=100, subsampling=0, **options)
        images[path] = image
    actual, _ = upload_and_get_pixels(api, files, image_shape=shape)
    for path, image in images.items():
        displayed = Image.alpha_composite(Image.new("RGBA", (24, 24), "white"),
                                          image.convert("RGBA"))
        error = np.abs(actual[path] - np.asarray(displayed.convert(mode))).max()
        assert error <= (1 if path.endswith("png") else 4), path


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_images_keep_their_depth(api, kind):
    images_16_bit = [make_image(i).astype(np.uint16) * 13 + i for i in range(3)]
    actual, dataset = upload_and_get_pixels(
        api, {f"{i}.png": encode_image(item, kind) for i, item in enumerate(images_16_bit)})
    assert dataset["dtype"] == "uint16" and np.array_equal(list(actual.values()), images_16_bit)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF"])
def test_exif_orientation_is_applied(api, kind):
    files, upright = {}, {}
    options = {"JPEG": {"quality": 100}, "WEBP": {"lossless": True}}.get(kind, {})
    for orientation in range(1, 9):
        image = Image.fromarray(make_image(0, *((16, 32) if orientation < 5 else (32, 16))))
        image.getexif()[ORIENTATION] = orientation
        files[f"{orientation}.jpg"] = encode_image(image, kind, exif=image.getexif(),
                                                   **options)
        upright[f"{orientation}.jpg"] = np.asarray(ImageOps.exif_transpose(image))
    actual, dataset = upload_and_get_pixels(api, files)
    assert dataset["image_shape"][:2] == [16, 32]
    assert all(np.abs(np.atleast_3d(actual[path]) - upright[path][..., None]).max() <= 2
               for path in files)


def test_unusual_exif_blocks_give_orientation(api):
    def encode_exif(tag, entry):
        return b"Exif\0\0II*\0" + struct.pack("<IHH", 8, 1, tag) + entry + bytes(4)

    def insert_segment(jpeg, block):
        return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]

    as_short, as_long = (encode_exif(ORIENTATION, struct.pack("<HII", kind, 1, 3))
                         for kind in (3, 4))
    png = encode_image(make_image(0), exif=as_short)
    start, end = png.index(b"eXIf") - 4, png.index(b"IDAT") - 4
    software = encode_exif(0x131, struct.pack("<HI4s", 2, 4, b"abc"))
    actual, _ = upload_and_get_pixels(api, {
        "late.png": png[:start] + png[end:-12] + png[start:end] + png[-12:],
        "long.jpg": encode_image(make_image(0), "JPEG", quality=100, exif=as_long),
        "two.jpg": insert_segment(encode_image(make_image(0), "JPEG", quality=100, exif=software),
                                  as_short)})
    for path, pixels in actual.items():
        assert np.abs(pixels - make_image(0)[::-1, ::-1]).max() <= 2, path


@pytest.mark.parametrize("height, width", [(7, 5), (30, 100), (1, 1), (24, 50)])
def test_resize_uses_area_average(api, height, width):
    actual, _ = upload_and_get_pixels(api, make_png_files(3), image_shape=f"{height}x{width}")
    upsampled = np.kron(make_image(0), np.ones((height, width)))
    means = upsampled.reshape(height, 24, width, 24).mean(axis=(1, 3))
    assert np.abs(actual["0.png"] - means).max() <= 0.51


def test_large_images_are_downscaled_with_aspect_ratio(api):
    photos = [Image.fromarray(make_image(i, 901, 1203, 3)) for i in range(3)]
    actual, dataset = upload_and_get_pixels(api, {f"{i}.jpg": encode_image(photo, "JPEG")
                                                  for i, photo in enumerate(photos)})
    assert dataset["image_shape"] == [45, 60, 3]
    assert np.abs(actual["0.jpg"] - np.asarray(photos[0].resize((60, 45), Image.BOX))).mean() < 1.5


def test_corrupt_images_have_null_scores(api):
    jpeg, png = encode_image(make_image(0, 96, 96), "JPEG"), encode_image(make_image(0))
    corrupt_files = {"empty.png": b"", "cut.png": png[:60], "cut.jpg": jpeg[:len(jpeg) * 2 // 3],
                     "head.jpg": jpeg[:60], "page.jpg": b"<html>Not found</html>",
                     "sum.png": png + b"sum",
                     "warned.jpg": jpeg.replace(b"\xff\xda", b"stray\xff\xda")[:-200]}
    for kind in ("webp", "tiff", "bmp", "gif"):
        content = encode_image(make_image(0), kind)
        corrupt_files[f"cut.{kind}"] = content[:len(content) * 3 // 4]
    palette = np.zeros((256, 3), np.uint8)
    corrupt_files["cut runs.bmp"] = encode_rle_bmp(make_image(0), palette)[:-50]
    corrupt_files["short palette.bmp"] = encode_rle_bmp(make_image(0), palette[:20])
    body = encode_zip(make_png_files(6) | corrupt_files,
                      zipfile.ZIP_STORED).replace(b"\x82sum", b"\x82SUM")
    for path, row in run_and_get_rows(api, body).items():
        assert ("unreadable" in row["issues"]) == (row["score"] is None) == (
            path in corrupt_files), path


def test_extraneous_jpeg_bytes_are_ignored_and_mask_no_error(api):
    jpeg = encode_image(make_image(0), "JPEG")
    padded_jpeg = jpeg.replace(b"\xff\xda", b"stray\xff\xda")
    files = {"plain.jpg": jpeg, "strayed.jpg": padded_jpeg,
             "tableless.jpg": padded_jpeg.replace(b"\xff\xdb", b"\xff\xfe")}
    actual, _ = upload_and_get_pixels(api, make_png_files(3) | files)
    assert actual["plain.jpg"].any() and np.array_equal(actual["strayed.jpg"], actual["plain.jpg"])
    assert not actual["tableless.jpg"].any()


CORRUPTIONS = {
    "blank": lambda image: Image.new("L", image.size, 128),
    "dark": lambda image: image.point(lambda value: value // 8),
    "bright": lambda image: image.point(lambda value: 200 + value // 5),
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(2)),
}


def make_corrupted_images(corruptions):
    """Returns the images and the expected issues of each."""
    images = [Image.fromarray(make_image(i)) for i in range(100)]
    issues = [[] for _ in images]
    for i, (issue, corrupt) in enumerate(list(corruptions.items()) * 2):
        images[i], issues[i] = corrupt(images[i]), [issue]
    return images, issues


def test_only_corrupted_images_have_issues(api):
    images, issues = make_corrupted_images(
        CORRUPTIONS | {"odd_size": lambda image: image.resize((96, 24), 0)})
    rows = run_and_get_rows(
        api, encode_zip({f"{i}.png": encode_image(image) for i, image in enumerate(images)}))
    assert [row["issues"] for row in rows.values()] == issues


def test_saturated_colours_have_no_exposure_issue(api):
    images = [make_image(i, channels=3) for i in range(60)]
    mask = make_image(0)[..., None] > 100
    colour_pairs = [((0, 0, 255), (0, 0, 60)), ((255, 0, 0), (0, 130, 0)),
                    ((255, 255, 0), (255, 255, 200)), ((0, 0, 25), (0, 0, 0))]
    images += [np.where(mask, *pair).astype(np.uint8) for pair in colour_pairs]
    rows = run_and_get_rows(api, np.stack(images))
    assert [row["issues"] for row in rows.values()][60:] == [[], [], [], ["dark"]]


def test_white_icons_on_transparency_show_on_black(api):
    icons = [np.dstack([np.full((24, 24), 255, np.uint8), make_image(i)]) for i in range(3)]
    actual, _ = upload_and_get_pixels(
        api, {f"{i}.png": encode_image(icon) for i, icon in enumerate(icons)})
    assert np.array_equal(list(actual.values()), [make_image(i) for i in range(3)])


@pytest.mark.parametrize("transform", [
    lambda pixels: pixels,
    lambda pixels: (pixels / 255 - 0.4) / 0.2,
    lambda pixels: np.stack([pixels] * 3, axis=3),
    lambda pixels: np.stack([pixels] * 3, axis=1).astype(np.float32),
], ids=["bytes", "standardised", "channels last", "channels first"])
def test_image_arrays_have_issues(api, transform):
    images, issues = make_corrupted_images(CORRUPTIONS)
    rows = run_and_get_rows(api, transform(np.stack(images)))
    assert [row["issues"] for row in rows.values()] == issues


@pytest.mark.parametrize("issue", ["dark", "bright", "blurry"])
def test_issue_shared_by_all_images_is_not_reported(api, issue):
    images = np.stack([CORRUPTIONS[issue](Image.fromarray(make_image(i))) for i in range(60)])
    assert not any(row["issues"] for row in run_and_get_rows(api, images).values())


def test_dimmed_image_is_duplicate(api):
    rows = run_and_get_rows(
        api, encode_zip(make_png_files(60) | {"dim.png": encode_image(make_image(7) // 3)}))
    assert {path: row["duplicate_of"] for path, row in rows.items()
            if row["duplicate_of"] is not None} == {"dim.png": 7}


@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(1 / 255)], ids=["bytes", "unit range"])
def test_new_images_are_converted_to_dataset_format(api, scale):
    job = api.run_job(np.stack([make_image(i) for i in range(40)]) * scale)["id"]

    def score_body(body):
        return [row["score"] for row in api.post(f"/v1/jobs/{job}/score", body).json["rows"]]

    expected, = score_body(make_image(50)[None] * scale)
    larger = encode_image(
        Image.fromarray(make_image(50)).resize((72, 48), Image.NEAREST).convert("RGB"))
    assert score_body(larger) == [pytest.approx(expected, abs=1e-3)]
    assert score_body(encode_tar({"a.png": larger, "b.png": b""})) == [
        pytest.approx(expected, abs=1e-3), None]


@pytest.mark.parametrize("rows, fragments", [
    (np.random.default_rng(0).random((9, 576)), "are not images"),
    (np.random.default_rng(0).normal(size=(9, 24, 24)), "transformed"),
], ids=["no images", "standardised"])
def test_incompatible_new_images_are_rejected(api, rows, fragments):
    api.post(f"/v1/jobs/{api.run_job(rows)['id']}/score",
             encode_image(make_image(0))).expect_problem(400, fragments)


REJECTED_UPLOADS = {
    "cut zip": (encode_zip(make_png_files(5))[:-40], {}, 400, "truncated"),
    "cut tar": (encode_tar(make_png_files(5))[:2600], {}, 400, "truncated"),
    "tar cut between entries": (encode_tar(make_png_files(5))[:4096], {}, 400, "end-of-archive"),
    "no images": (encode_zip({"table.csv": b"1,2\n"}), {}, 415, "PNG, JPEG"),
    "empty": (encode_zip({}), {}, 415, "PNG, JPEG"),
    "workbook": (encode_zip({"[Content_Types].xml": b""} | make_png_files(3)), {}, 415, "Excel"),
    "lzma": (encode_zip(make_png_files(3), zipfile.ZIP_LZMA), {}, 415, "deflate"),
    "corrupt": (encode_zip({f"{i}.png": b"x" for i in range(4)}), {}, 400, "No image can be read"),
    "one image": (encode_image(make_image(0)), {}, 400, "zip or tar"),
    "alpha": (encode_zip(make_png_files(3)), {"image_shape": "4x4x4"}, 400, "HxWx3"),
    "columns": (encode_zip(make_png_files(3)), {"id_column": "0"}, 400, "id_column"),
    "huge image": (encode_zip({"huge.png": make_black_png(20000, 20000, 1)}), {}, 413, "huge.png"),
    "shape": (encode_zip(make_png_files(3)), {"image_shape": "99999x99999"}, 413, "max_columns"),
}


@pytest.mark.parametrize("body, options, status, fragments", REJECTED_UPLOADS.values(),
                         ids=REJECTED_UPLOADS)
def test_rejected_upload_reports_cause(api, body, options, status, fragments):
    api.try_upload(body, **options).expect_problem(status, fragments)


def test_limits_apply_to_decompressed_archive(start_server):
    api = start_server(max_rows=10, max_body_bytes=100_000).api
    api.try_upload(encode_zip(make_png_files(11))).expect_problem(413, "max_rows")
    api.try_upload(encode_zip(make_png_files(3) | {"z.png": bytes(200_000)})).expect_problem(
        413, "max_body_bytes")
    large = {f"{i}.png": make_black_png(800, 800) for i in range(3)}
    api.try_upload(encode_zip(large)).expect_problem(413, "pixels")
    assert api.upload_dataset(
        encode_zip(make_png_files(3) | {"skipped.bin": bytes(200_000)}))["rows"] == 3
