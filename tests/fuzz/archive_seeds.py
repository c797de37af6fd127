"""Small archives and images as seed inputs for fuzz_archive."""

import pathlib
import sys
import tarfile
import zipfile

import numpy as np
from PIL import Image

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.data import encode_npy
from support.images import (
    encode_image,
    encode_npz,
    encode_rle_bmp,
    encode_tar,
    encode_zip,
    make_image,
)


def generate_image_files():
    colour = Image.fromarray(make_image(0, 3, 4, 3))
    colour.getexif()[0x112] = 6
    yield from (encode_image(colour.convert(mode)) for mode in ("L", "1", "LA", "RGBA"))
    yield encode_image(colour.quantize(4), transparency=0, bits=2)
    yield encode_image(make_image(0, 3, 4).astype(np.uint16))
    yield encode_image(colour, exif=colour.getexif())
    yield encode_image(colour, "JPEG", exif=colour.getexif(), optimize=True)
    yield encode_image(colour.resize((40, 17)), "JPEG", progressive=True)
    yield from (encode_image(colour.convert(mode), "JPEG", optimize=True) for mode in ("L", "CMYK"))
    for kind in ("WEBP", "TIFF", "BMP", "GIF"):
        yield encode_image(colour.convert("L"), kind)
        yield encode_image(colour.convert("RGBA"), kind, exif=colour.getexif(), lossless=True)
    yield encode_image(colour, "WEBP", save_all=True, append_images=[colour.rotate(180)])
    yield encode_image(make_image(0, 3, 4).astype(np.uint16), "TIFF", compression="tiff_lzw")
    yield encode_image(np.float32(make_image(0, 3, 4)), "TIFF")
    yield encode_image(colour.quantize(4).resize((4, 20)), "GIF", transparency=0, interlace=True)
    for size in (16, 32):
        yield encode_rle_bmp(make_image(0, 3, 8) % size, make_image(0, size, 3))


def generate_archive_bodies():
    images = list(generate_image_files())
    yield from images
    for first in range(0, len(images) - 2, 2):
        files = dict(zip(["train/a/0.png", "test/é/batch0/1", "./2.PNG"], images[first:],
                         strict=False))
        yield encode_zip(files | {".hidden": b""}, zipfile.ZIP_DEFLATED if first % 4 else 0)
        yield encode_tar(files, format=tarfile.USTAR_FORMAT)[:4096]
    yield encode_tar(files, "w:gz") + bytes(9)
    yield encode_zip({"X.npy": b""} | {f"{i}.png": images[i] for i in range(3)})


def generate_named_arrays():
    matrix = np.arange(6.0).reshape(3, 2)
    yield {"X": matrix, "y": np.array(["a", "", "é"]), "ids": np.array([1, -2, 3], ">i8")}
    yield {"X": matrix, "labels": np.eye(3, dtype=bool), "ids": np.array([b"a", b"b", b"c"])}
    yield {"X": np.arange(27, dtype="f4").reshape(3, 3, 3), "y": np.array([0.5, np.nan, 1])}


def generate_archive_inputs():
    """Yields inputs that consist of a line of options and a body."""
    for body in generate_archive_bodies():
        yield from (options + body for options in (b"\n", b"image_shape=2x3x3\n"))
    for arrays in generate_named_arrays():
        yield from (b"\n" + encode_npz(compressed, **arrays) for compressed in (False, True))
        # A tar has no checksum of its files, so mutations of these reach the arrays.
        files = {f"{name}.npy": encode_npy(array) for name, array in arrays.items()}
        yield b"format=npz\n" + encode_tar(files, format=tarfile.USTAR_FORMAT)[:4096]
