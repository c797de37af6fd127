"""Times image archive uploads against Pillow decoding the same archive into one array.

Usage: `PYTHONPATH=tests python -m bench.speed.archives`.
"""

import io
import tarfile
import zipfile

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from bench import matrices
from bench.service import start_service
from bench.speed.harness import Bench, describe_machine
from support.images import encode_image, encode_tar, encode_zip


def make_small_files(count, kind):
    pairs = zip(matrices.load_fashion(count), matrices.load_fashion_classes(), strict=False)
    return {f"{label}/{i}.{kind.lower()}": encode_image(pixels.reshape(28, 28), kind)
            for i, (pixels, label) in enumerate(pairs)}


def make_photographs(count):
    """Returns crops of scikit-learn's two sample photographs, as 1,600 x 1,200 JPEG files."""
    photos = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    parts = [encode_image(photos[i % 2].resize((1600, 1200), box=(8 * i, 0, 8 * i + 480, 360)),
                          "JPEG", quality=90) for i in range(min(count, 20))]
    return {f"{i}.jpg": parts[i % len(parts)] for i in range(count)}


def read_archive_members(body):
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            yield from map(archive.read, archive.infolist())
    else:
        with tarfile.open(fileobj=io.BytesIO(body)) as archive:
            yield from (archive.extractfile(entry).read() for entry in archive)


def read_with_pillow(body, size):
    def decode_image(content):
        image = Image.open(io.BytesIO(content))
        if image.size != size:
            image.draft(None, size)  # downscales a JPEG during decoding
            image = image.resize(size, Image.BOX)
        return np.asarray(image)

    return np.stack([decode_image(content) for content in read_archive_members(body)])


def benchmark_archives(bench):
    """image archives, against Pillow"""
    files, photos = bench.scale_rows(10_000), bench.scale_rows(400)
    pngs = make_small_files(files, "PNG")
    bodies = {
        f"zip of {files:,} PNG of 28 x 28": (encode_zip(pngs), 2),
        f"tar.gz of {files:,} PNG of 28 x 28": (encode_tar(pngs, "w:gz"), 2),
        f"zip of {files:,} JPEG of 28 x 28": (encode_zip(make_small_files(files, "JPEG")), 2),
        f"tar of {photos:,} JPEG of 1,600 x 1,200": (encode_tar(make_photographs(photos)), None),
    }
    with start_service() as client:
        for name, (body, goal) in bodies.items():
            upload = "/v1/datasets", body, "application/octet-stream"
            height, width, _ = client.post(*upload)["image_shape"]
            service_seconds = bench.time_median(5, client.post, *upload)
            pillow = bench.time_median(3, read_with_pillow, body, (width, height))
            bench.report_metric(name, service_seconds, "s")
            bench.report_metric("  speed beside Pillow", pillow / service_seconds, "times",
                                min_value=goal)


if __name__ == "__main__":
    print(describe_machine())
    benchmark_archives(Bench(is_smoke_run=False, pyod=None, faiss=None))
