"""Times a mixed-type CSV file from upload to reasons, against pandas and Isolation Forest."""

import io

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

from bench.service import start_service
from bench.speed.harness import MIB, time_call

CATEGORIES = {"status": 4, "channel": 3, "region": 12, "carrier": 7, "product": 60}
TOP = 100


def make_orders(rows):
    """20 columns: a key, a code, a date, five categories, a flag, and amounts that are related."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({
        "order_id": 1_000_000 + np.arange(rows),
        "zip": rng.integers(10_000, 99_999, rows),
        "day": np.datetime64("2022-01-01") + rng.integers(0, 1000, rows).astype("m8[D]"),
        "gift": rng.random(rows) < 0.1,
        "quantity": rng.integers(1, 12, rows),
        "price": rng.lognormal(3.5, 0.8, rows).round(2),
        "discount": rng.choice([0, 0.05, 0.1, 0.25], rows),
        "distance": rng.gamma(2, 150, rows).round(1),
        "age": rng.integers(18, 90, rows),
        "rating": np.where(rng.random(rows) < 0.3, np.nan, rng.integers(1, 6, rows)),
    })
    for name, levels in CATEGORIES.items():
        level_names = np.array([f"{name}-{level}" for level in range(levels)], object)
        fractions = 1 / np.arange(1, levels + 1)
        frame[name] = rng.choice(level_names, rows, p=fractions / fractions.sum())
    frame["total"] = (frame.quantity * frame.price * (1 - frame.discount)).round(2)
    frame["tax"] = (frame.total * 0.19).round(2)
    frame["weight"] = (frame.quantity * rng.lognormal(0, 0.3, rows)).round(3)
    frame["shipping"] = (3 + frame.weight * 0.4 + frame.distance * 0.01).round(2)
    frame["hours"] = (12 + frame.distance / 20 + rng.normal(0, 3, rows)).round(1)
    return frame


def read_with_pandas(body):
    return pd.read_csv(io.BytesIO(body), parse_dates=["day"])


def rank_with_isolation_forest(body):
    frame = read_with_pandas(body).drop(columns=["order_id", "zip"])
    frame["day"] = frame.day.astype("int64")
    frame["rating"] = frame.rating.fillna(frame.rating.median())
    encoded = pd.get_dummies(frame, columns=list(CATEGORIES)).to_numpy(np.float32)
    forest = IsolationForest(n_jobs=-1, random_state=0).fit(encoded)
    return np.argsort(forest.score_samples(encoded))[:TOP]


def rank_with_reasons(client, body):
    job = client.wait_for_job(client.post("/v1/detect", body, "text/csv"))
    return client.get(f"/v1/jobs/{job['id']}/scores", sort="score", limit=TOP, explain="true")


def report_parsing(bench, body, baseline, description):
    with start_service() as client:
        service_seconds = bench.time_median(3, client.post, "/v1/datasets", body, "text/plain")
    bench.report_metric(
        f"{description}, {len(body) / MIB:.0f} MiB: {service_seconds:.2f} s, to pandas",
        service_seconds / bench.time_median(3, baseline, body), "times", max_value=1)


def benchmark_tables(bench):
    """a mixed-type CSV file: parsing, and end to end to the reasons for its top 100 rows"""
    frame = make_orders(bench.scale_rows(1_000_000))
    body = frame.to_csv(index=False).encode()
    lines = frame[:len(frame) // 5].to_json(orient="records", lines=True, date_format="iso")
    print(f"  {len(frame):,} x {frame.shape[1]}")
    report_parsing(bench, body, read_with_pandas, "CSV read and stored")
    report_parsing(bench, lines.encode(), lambda text: pd.read_json(io.BytesIO(text), lines=True),
                   "a fifth as JSON Lines")
    with start_service() as client:
        service_seconds = time_call(rank_with_reasons, client, body)
        peak = client.server.get_peak_memory()
    bench.report_metric(
        f"upload to reasons: {service_seconds:.1f} s, to pandas and Isolation Forest",
        service_seconds / time_call(rank_with_isolation_forest, body), "times", max_value=1)
    bench.report_metric("peak memory, to the file's size", peak / len(body), "times", max_value=4)
