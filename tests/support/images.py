"""Seeded images, and zip, tar and npz encoding."""

import io
import struct
import tarfile
import zipfile
import zlib

import numpy as np
from PIL import Image


def make_image(seed, height=24, width=24, channels=1):
    """Returns overlapping rectangles, with sharp edges and the full brightness range."""
    rng = np.random.default_rng(seed)
    pixels = np.zeros((height, width, channels), np.uint8)
    for min_value, max_value in [(0, 256)] * 8 + [(200, 256), (0, 40)]:
        top, left = rng.integers(height * 3 // 4), rng.integers(width * 3 // 4)
        pixels[top:top + height // 3, left:left + width // 3] = rng.integers(
            min_value, max_value, channels)
    return pixels[..., 0] if channels == 1 else pixels


def encode_rle_bmp(indices, palette):
    """Encodes the left half of each row as literal pixels, and the right half as runs of one."""
    depth = 4 if len(palette) <= 16 else 8
    height, width = indices.shape
    data = b""
    for row in indices[::-1]:
        left, right = row[:width // 2], row[width // 2:]
        literals = (left if depth == 8 else left[::2] << 4 | left[1::2]).tobytes()
        data += bytes([0, len(left)]) + literals + bytes(len(literals) % 2)
        data += b"".join(bytes([1, index << 8 - depth]) for index in right.tolist()) + bytes(2)
    colours = np.pad(palette[:, ::-1], [(0, 0), (0, 1)]).tobytes()
    return (struct.pack("<2s8xIIiiHHI12xI4x", b"BM", 54 + len(colours), 40, width, height, 1, depth,
                        8 // depth, len(palette)) + colours + data + b"\0\1")


def encode_float_tiff(pixels, is_planar=False):
    """Encodes RGB floats in tiles of 16 x 16 pixels. The image must span several."""
    height, width, _ = pixels.shape
    padded = np.pad(pixels, [(0, -height % 16), (0, -width % 16), (0, 0)])
    tiles = [plane[top:top + 16, left:left + 16].tobytes()
             for plane in (padded.transpose(2, 0, 1) if is_planar else [padded])
             for top in range(0, height, 16) for left in range(0, width, 16)]
    count, size = len(tiles), len(tiles[0])
    tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2, 277: 3, 284: 1 + is_planar,
            322: 16, 323: 16, 324: 8, 325: 8 + 4 * count, 339: 3}
    start = 8 + 8 * count
    return (struct.pack(f"<4s{1 + 2 * count}I", b"II*\0", start + count * size,
                        *range(start, start + count * size, size), *[size] * count)
            + b"".join(tiles) + struct.pack("<H", len(tags))
            + b"".join(struct.pack("<HHII", tag, 4, count if tag in (324, 325) else 1, value)
                       for tag, value in tags.items()) + bytes(4))


def encode_image(image, kind="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        buffer, kind, **options)
    return buffer.getvalue()


def make_black_png(height, width, rows=None):
    """Returns a black greyscale PNG. If `rows` is below `height`, the pixel data is truncated."""
    def encode_chunk(kind, content):
        return (struct.pack(">I", len(content)) + kind + content
                + struct.pack(">I", zlib.crc32(kind + content)))

    pixels = zlib.compress(bytes((width + 1) * (height if rows is None else rows)))
    header = struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    chunks = encode_chunk(b"IHDR",
                          header) + encode_chunk(b"IDAT", pixels) + encode_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def encode_zip(files, compression=zipfile.ZIP_DEFLATED):
    """`files` maps each path to its bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(path), content, compression)
    return buffer.getvalue()


def encode_tar(files, mode="w", **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, **options) as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def write_files(directory, files):
    for path, content in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_bytes(content)
    return directory


def make_labelled_files(count=60):
    """Returns PNG files in three class directories, sorted. bolt/2.png is a screw."""
    rng, names, files = np.random.default_rng(0), ["bolt", "nut", "screw"], {}
    for number in range(count):
        pixels = 0.9 * make_image(number % 3) + rng.uniform(0, 25, size=(24, 24))
        directory = "bolt" if number == 2 else names[number % 3]
        files[f"{directory}/{number}.png"] = encode_image(pixels.astype(np.uint8))
    return dict(sorted(files.items()))


def encode_npz(compressed=False, **arrays):
    buffer = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(buffer, **arrays)
    return buffer.getvalue()
