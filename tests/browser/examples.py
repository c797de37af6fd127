"""Input files for the browser tests."""

import numpy as np
from PIL import Image

from support.data import make_subspace_matrix

KEY, OTHER_KEY = "a-key-that-is-long-enough", "another-key-that-is-long-enough"
ROWS, COLS = 120, 20
COLUMNS = [f"sensor{column}" for column in range(COLS)]


def make_table_csv(ids=None, columns=COLUMNS):
    """Returns a CSV file whose last six rows are outliers, and whose row 1 duplicates row 0."""
    matrix = make_subspace_matrix(ROWS, COLS)
    matrix[1] = matrix[0]
    ids = ids or [f"part-{row}" for row in range(ROWS)]
    lines = [["id", *columns, "site"]]
    lines += [[name, *(f"{value:.5f}" for value in row), "north"]
              for name, row in zip(ids, matrix, strict=True)]
    return "".join(",".join(line) + "\n" for line in lines)


def make_images(*channels):
    """Returns non-square images, so that a swap of height and width is detected."""
    matrix = make_subspace_matrix(ROWS, 6 * 4 * int(np.prod(channels)))
    return np.uint8(128 + 127 * matrix / abs(matrix).max()).reshape(ROWS, 6, 4, *channels)


def make_orders_csv(rows=300, seed=0, wrong=True, fee=5):
    """Order 1040 has ten times its total, order 1077 a fee of -999, and order 1005 no fee."""
    rng = np.random.default_rng(seed)
    lines = ["order_id,shop,quantity,price,total,fee,currency"]
    for row in range(rows):
        quantity, price = rng.integers(1, 9), round(rng.normal(20, 3), 2)
        total, charged = quantity * price, f"{rng.normal(fee, 1):.2f}"
        if wrong:
            total *= 10 if row == 40 else 1
            charged = {5: "", 77: "-999"}.get(row, charged)
        shop = rng.choice(["north", "south", "east"])
        lines.append(f"{1000 + row},{shop},{quantity},{price},{total:.2f},{charged},EUR")
    return "\n".join(lines) + "\n"


def write_image_directory(root):
    """Writes 40 images each of horizontal and vertical stripes. down/07.png is mislabelled,
    across/50.png is a duplicate, across/51.png is black, and one path exceeds tar's name field."""
    rng = np.random.default_rng(0)

    def make_stripes(kind):
        waves = np.cos(np.outer(np.arange(16), [0.4, 0.9, 1.5, 2.2])) @ rng.normal(size=4)
        grey = 128 + 40 * waves[:, None] / waves.std() + rng.normal(0, 4, (16, 16))
        return np.uint8(np.clip(grey if kind == "across" else grey.T, 0, 255))

    images = {f"{kind}/{number:02}.png": make_stripes(kind)
              for kind in ("across", "down") for number in range(40)}
    images["down/07.png"] = make_stripes("across")
    images["across/50.png"] = images["across/03.png"]
    images["across/51.png"] = np.zeros((16, 16), np.uint8)
    images[f"down/{'é' * 60}.png"] = make_stripes("down")
    for path, pixels in images.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / path)
    (root / ".DS_Store").write_text("no image")
    return sorted(images)
