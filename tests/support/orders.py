"""A generated table of orders with mixed column types."""

import csv
import io

import numpy as np

COLUMNS = ["order", "city", "day", "quantity", "price", "total", "weight"]


def make_orders(count=600, seed=0):
    """Returns records in which total = quantity * price."""
    rng = np.random.default_rng(seed)
    records = []
    for number in rng.permutation(count):
        quantity, price = int(rng.integers(1, 10)), round(rng.uniform(5, 40), 2)
        day = np.datetime64("2024-01-01") + np.timedelta64(int(rng.integers(0, 300)), "D")
        records.append(dict(zip(COLUMNS, [
            f"A-{seed}-{number:05}", str(rng.choice(["Lyon", "Köln", "Oslo"])), str(day), quantity,
            price, round(quantity * price, 2), round(rng.normal(50, 4), 1)], strict=True)))
    return records


def make_faulty_orders(count=300):
    """Row 7 has a wrong total, and row 11 a misspelled city."""
    records = make_orders(count)
    records[7].update(quantity=2, price=10.5, total=210.0)
    records[11]["city"] = "Lyno"
    return records


def encode_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def read_csv(reply):
    return list(csv.DictReader(io.StringIO(reply.expect_status(200).text)))
