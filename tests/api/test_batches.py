"""Whether a scored batch passes: clean batches do, and each kind of bad file fails."""

import numpy as np
import pytest

from support.metrics import get_metrics
from support.orders import encode_csv

MODEL = "/v1/models/shipments"
BATCH_SIZE = 400
DAY, MINUTE = np.timedelta64(1, "D"), np.timedelta64(1, "m")
DISTRICTS = [first + second for first in "ABCDEFGHIJKL" for second in "abcdefghij"]


def make_word(rng):
    return "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), rng.integers(4, 12)))


def make_shipments(count, seed, year=2025):
    """Orders are placed between 08:00 and 12:00, and are shipped 1 to 4 days later."""
    rng = np.random.default_rng(seed)
    records = []
    for index in range(count):
        day = np.datetime64(f"{year}-03-01") + rng.integers(90) * DAY
        quantity, price = int(rng.integers(1, 9)), round(rng.lognormal(3, 0.7), 2)
        records.append({
            "order_id": f"A-{(year - 2020) * 100_000 + index}", "year": year,
            "placed": day + rng.integers(8 * 60, 12 * 60) * MINUTE,
            "shipped": day + rng.integers(1, 5) * DAY, "exported": f"{year}-07-01",
            "currency": "EUR", "is_taxed": True, "note": "", "gift": bool(rng.random() < 0.3),
            "rate": float(rng.choice([0.1, 0.2, 0.7])), "district": str(rng.choice(DISTRICTS)),
            "email": f"{make_word(rng)}@example.org", "zip": f"{rng.integers(99999):05}",
            "name": f"{make_word(rng)} {make_word(rng)}".title(),
            "comment": " ".join(make_word(rng) for _ in range(3)) if rng.random() < 0.5 else "",
            "quantity": quantity, "price": price, "total": round(quantity * price, 2)})
    return records


CLEAN = make_shipments(BATCH_SIZE, seed=1)


def edit_records(count=BATCH_SIZE, **edits):
    """Replaces cells of the first `count` records with a value, or a function of the record."""
    return [record | {name: edit(record) if callable(edit) else edit
                      for name, edit in edits.items()}
            for record in CLEAN[:count]] + CLEAN[count:]


def move_to_first_day(record):
    days = record["placed"].astype("M8[D]") - np.datetime64("2025-03-01")
    return record | {name: record[name] - days for name in ("placed", "shipped")}


def drop_column(records, name):
    return [{key: value for key, value in record.items() if key != name} for record in records]


def publish_model(api, path, records, **params):
    job = api.run_job(encode_csv(records), "text/csv", **params)["id"]
    api.request("PUT", path, json={"job": job}).expect_status(201)


def check_batch(api, records, path=MODEL):
    batch = api.post(f"{path}/score", encode_csv(records), limit=0).expect_status(200).json["batch"]
    assert batch["passed"] == (batch["failures"] == [])
    return batch


def list_failures(batch):
    return [(failure["code"], failure["name"]) for failure in batch["failures"]]


@pytest.fixture(scope="module", autouse=True)
def shipment_model(api):
    publish_model(api, MODEL, make_shipments(1500, seed=0, year=2024))


@pytest.mark.parametrize("records", [
    pytest.param(CLEAN, id="later"),
    pytest.param(edit_records(gift=lambda r: int(r["gift"]), is_taxed=1), id="booleans as 1 and 0"),
    pytest.param(edit_records(rate=lambda r: float(np.float32(r["rate"]))), id="float32"),
    pytest.param([dict(reversed(record.items())) for record in CLEAN], id="columns reordered"),
    pytest.param([move_to_first_day(record) for record in CLEAN
                  if record["placed"].item().hour == 9], id="one hour"),
])
@pytest.mark.cpu_intensive
def test_clean_batch_passes(api, records):
    assert check_batch(api, records)["failures"] == []


@pytest.mark.parametrize("size", [1, 2, 5, 40])
def test_small_clean_batches_pass(api, size):
    for start in range(0, 10 * size, size):
        assert check_batch(api, CLEAN[start:start + size])["failures"] == []


@pytest.mark.parametrize(("records", "code", "name", "message"), [
    (edit_records(currency="USD"), "drift", "currency",
     'currency has values such as "USD" in 100% of the rows, against 0% in the reference'),
    (edit_records(note="urgent"), "drift", "note", "note is missing in 0% of the rows"),
    (drop_column(CLEAN, "email"), "column_absent", "email", "email is absent"),
    (drop_column(CLEAN[:1], "comment"), "column_absent", "comment", "comment is absent"),
    (edit_records(email=""), "column_empty", "email", "email is missing in 100% of the rows"),
    (edit_records(order_id="")[:1], "column_empty", "order_id", "order_id is missing in 100%"),
    (edit_records(40, order_id=""), "drift", "order_id", "order_id is missing in 10% of the rows"),
    (CLEAN + CLEAN, "repeated_keys", "order_id", "order_id is repeated in 100% of the rows"),
    (CLEAN + CLEAN[7:8], "repeated_keys", "order_id", 'for one, "A-500007"'),
    ([record | {"order_id": f"A-{500_000 + index}"} for index, record in enumerate(2 * CLEAN[:20])],
     "repeated_rows", None, "the whole row is repeated in 100% of the rows"),
    (edit_records(district=lambda r: DISTRICTS[DISTRICTS.index(r["district"]) // 2 * 2]),
     "drift", "district", "district lacks 60 of its 120 levels"),
    (edit_records(price=lambda r: f"about {r['price']}"), "drift", "price",
     "price is not a number in 100% of the rows"),
    (edit_records(price=lambda r: 100 * r["price"]), "drift", "price", "price is higher"),
    (edit_records(10, total=lambda r: 3 * r["total"]), "wrong_cells", "total",
     "total is almost surely wrong in "),
    (edit_records(10, email=lambda r: r["email"].replace("@", ".")), "wrong_cells", "email",
     "email is almost surely wrong in 2.5% of the rows"),
    (edit_records(1, total=1e6), "wrong_cells", "total", "in row 0, total is 1"),
    (edit_records(1, price="l9.5")[:1], "wrong_cells", "price", "price is almost surely wrong"),
    (edit_records(1, placed="2034-03-01T09:00", shipped="2034-03-03"), "wrong_cells", "placed",
     "in row 0, placed is 2034-03-01"),
    (edit_records(year=25), "drift", "year", 'year has values such as "25"'),
    (edit_records(placed=lambda r: r["placed"] + 120 * MINUTE), "drift", "placed",
     "placed has other times of day: their median is 1"),
    (edit_records(shipped=lambda r: r["shipped"] + DAY), "drift", "shipped",
     "shipped has other delays after placed: their median is "),
    (edit_records(name=lambda r: r["name"][:12]), "drift", "name",
     "name is shorter: its median length is 12, against 16"),
    (edit_records(zip=lambda r: int(r["zip"])), "drift", "zip", "zip has fewer long values"),
    (edit_records(name=lambda r: r["email"], email=lambda r: r["name"]), "drift", "email",
     "email has the same kinds of characters as "),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_batch_fails(api, records, code, name, message):
    failures = check_batch(api, records)["failures"]
    matches = [failure for failure in failures
               if (failure["code"], failure["name"]) == (code, name)]
    assert len(matches) == 1 and message in matches[0]["message"], failures
    assert matches[0]["column"] == (name and list(CLEAN[0]).index(name))


def test_absent_column_is_not_drift(api):
    batch = check_batch(api, drop_column(CLEAN, "email"))
    assert (batch["drift"], list_failures(batch)) == (False, [("column_absent", "email")])


def test_json_record_may_omit_a_value_that_is_often_missing(api):
    record = {name: str(value) for name, value in CLEAN[0].items()}
    for name, expected in [("comment", []), ("note", []), ("email", [("column_absent", "email")])]:
        reply = api.post(f"{MODEL}/score", json=drop_column([record], name)).expect_status(200)
        assert list_failures(reply.json["batch"]) == expected


def test_excluded_column_is_not_checked_and_new_column_gives_warning(api):
    records = drop_column(edit_records(channel="web"), "price")
    publish_model(api, "/v1/models/partial", make_shipments(300, seed=2), ignore_columns=["price"])
    reply = api.post("/v1/models/partial/score", encode_csv(records)).expect_status(200).json
    assert reply["batch"]["passed"]
    warning, = reply["warnings"]
    assert warning["code"] == "unexpected_columns" and '"channel"' in warning["message"]


def test_pandas_index_is_no_unexpected_column(api):
    records = [{"": 3 * index} | record for index, record in enumerate(edit_records())]
    assert "warnings" not in api.post(f"{MODEL}/score", encode_csv(records)).expect_status(200).json


def test_dropped_rows_fail(api):
    reference = make_shipments(100, seed=5)
    dataset = api.upload_dataset(encode_csv(reference), "text/csv", missing="drop")["id"]
    job = api.wait_for_job(api.submit_job(dataset)["id"])["id"]
    api.request("PUT", "/v1/models/complete", json={"job": job}).expect_status(201)
    batch = check_batch(api, edit_records(price="unknown"), "/v1/models/complete")
    assert (batch["rows"], list_failures(batch)[0]) == (0, ("dropped_rows", None))


def test_lower_case_booleans_match_those_of_the_reference(api):
    records = edit_records(gift=lambda r: str(r["gift"]).lower())
    assert check_batch(api, records) == check_batch(api, CLEAN)


def test_number_that_advances_with_a_date_may_increase(api):
    def make_readings(days, seed, price_offset=0):
        rng = np.random.default_rng(seed)
        return [{"day": np.datetime64("2024-01-01") + day * DAY,
                 "odometer": round(50_000 + 40 * day + rng.uniform(0, 30), 1),
                 "litres": round(rng.normal(40, 5), 1),
                 "price": round(rng.normal(2 + price_offset, 0.1), 2)} for day in days]

    path, later_days = "/v1/models/readings", range(600, 660)
    publish_model(api, path, make_readings(range(600), seed=0))
    assert check_batch(api, make_readings(later_days, seed=1), path)["failures"] == []
    assert list_failures(check_batch(api, make_readings(later_days, 1, price_offset=0.15), path))[
        0] == ("drift", "price")
    assert ("drift", "odometer") in list_failures(check_batch(
        api, [record | {"odometer": record["odometer"] / 1.6}
              for record in make_readings(later_days, seed=1)], path))


def test_serial_ids_may_pass_through_the_range_of_years(api):
    def make_records(first_id, count):
        return [record | {"order_id": first_id + index}
                for index, record in enumerate(make_shipments(count, seed=first_id))]

    publish_model(api, "/v1/models/serial", make_records(1600, 600))
    assert check_batch(api, make_records(2200, 200), "/v1/models/serial")["failures"] == []


@pytest.mark.cpu_intensive
def test_rates_of_the_reference_are_allowed(api):
    """The reference repeats 1% of its records, and most of its sellers occur only once."""
    def make_records(count, seed):
        rng = np.random.default_rng(seed)
        records = [record | {"seller": f"s{rng.zipf(1.8)}"}
                   for record in make_shipments(count, seed)]
        return records + records[:count // 100]

    publish_model(api, "/v1/models/repeats", make_records(600, seed=3))
    batch = make_records(1500, seed=4)
    assert check_batch(api, batch, "/v1/models/repeats")["failures"] == []
    assert ("repeated_keys", "order_id") in list_failures(
        check_batch(api, 2 * batch[:100], "/v1/models/repeats"))


def test_imported_model_checks_every_column_and_reports_in_header_and_metric(api):
    file = api.get(f"{MODEL}/export").expect_status(200).body
    api.request("PUT", "/v1/models/imported", file,
                headers={"Content-Type": "application/octet-stream"}).expect_status(201)
    headers = [api.post("/v1/models/imported/score", encode_csv(records), format="csv").headers
               for records in (CLEAN, edit_records(currency="USD"), drop_column(CLEAN, "name"))]
    assert [header["X-Passed"] for header in headers] == ["true", "false", "false"]
    assert get_metrics(api)['rgraph_model_batches_failed_total{model="imported",owner=""}'] == 2


def test_faults_of_the_reference_are_not_allowed(api):
    publish_model(api, "/v1/models/faulty", edit_records(12, total=1e6))
    batch = make_shipments(100, seed=6)
    batch[0]["total"] = 1e6
    assert list_failures(check_batch(api, batch, "/v1/models/faulty")) == [("wrong_cells", "total")]


def test_extremes_of_the_reference_are_flagged_and_allowed_at_its_rate(api):
    path = "/v1/models/extremes"
    reference = edit_records(12, rate=500)
    publish_model(api, path, reference)
    assert check_batch(api, reference, path)["failures"] == []
    row, = api.post(f"{path}/score", encode_csv(reference[:1])).expect_status(200).json["rows"]
    assert row["outlier"]
    assert not check_batch(api, edit_records(100, rate=500), path)["passed"]


def test_one_extreme_fails_only_if_it_is_far_beyond_the_range_of_the_reference(api):
    records = [{"depth": depth, "width": width} for depth, width
               in np.random.default_rng(0).normal(60, 1, (900, 2)).round(2).tolist()]
    publish_model(api, "/v1/models/gems", records[:600])
    for depth, expected in ((20, []), (6000, [("wrong_cells", "depth")])):
        batch = [*records[600:], {"depth": depth, "width": 60}]
        assert list_failures(check_batch(api, batch, "/v1/models/gems")) == expected
