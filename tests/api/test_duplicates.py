"""Which records of a table are duplicates."""

import numpy as np
import pandas as pd
import pytest

ROWS = 120


def make_orders():
    rng = np.random.default_rng(0)
    return pd.DataFrame({
        "order_id": rng.choice(np.arange(10_000, 99_999), ROWS, replace=False),
        "customer": [f"Émile {name}" for name in rng.integers(1000, size=ROWS)],
        "region": rng.choice(["north", "south", "east"], ROWS),
        "quantity": rng.integers(1, 4, ROWS),
        "price": rng.normal(50, 10, ROWS).round(2),
    })


def find_duplicates(api, table, **csv_options):
    """Returns the original of each duplicate row."""
    job = api.run_job(table.to_csv(**{"index": False} | csv_options))
    duplicates = {row["row"]: row["duplicate_of"] for row in api.get_scores(job["id"])["rows"]
                  if row["duplicate_of"] is not None}
    assert job["result"]["duplicates"] == len(duplicates)
    assert "mostly_copies" not in [warning["code"] for warning in job["result"]["warnings"]]
    return duplicates


@pytest.mark.parametrize("change, is_duplicate", [
    (lambda row: {}, True),
    (lambda row: {"order_id": 5}, True),
    (lambda row: {"customer": f"\xa0{row.customer.lower()}", "region": row.region.upper()}, True),
    (lambda row: {"price": f"{row.price:.4f}"}, True),
    (lambda row: {"customer": "Zoe"}, False),
    (lambda row: {"price": row.price + 0.01}, False),
])
@pytest.mark.parametrize("has_row_numbers", [False, True])
def test_duplicate_equals_original_but_for_key(api, change, is_duplicate, has_row_numbers):
    orders = make_orders()
    repeated = orders.iloc[[7]].assign(**change(orders.iloc[7]))
    table = pd.concat([orders, repeated], ignore_index=True)
    assert find_duplicates(api, table, index=has_row_numbers) == ({ROWS: 7} if is_duplicate else {})


def test_unique_name_distinguishes_records(api):
    names = [f"{first}{second}land" for first in "ABCDEFGHIJKL" for second in "aeioulmnrs"]
    assert find_duplicates(api, make_orders()[["quantity"]].assign(country=names)) == {}


def test_key_distinguishes_records_that_match_by_chance(api):
    orders = make_orders()[["order_id", "region", "quantity"]]
    assert find_duplicates(api, pd.concat([orders, orders.iloc[[7]]])) == {ROWS: 7}


def test_key_distinguishes_the_units_of_a_product(api):
    rng = np.random.default_rng(0)
    products = rng.lognormal(5, 1, (150, 4)).round()
    fleet = pd.DataFrame(np.repeat(products, rng.geometric(0.25, 150), axis=0)).add_prefix("x")
    assert find_duplicates(api, fleet.assign(unit_id=[f"U-{7 * row}" for row in fleet.index])) == {}


def test_composite_key_distinguishes_records(api):
    lines = make_orders()[["quantity"]].assign(
        order_id=np.arange(ROWS) // 4, product_id=np.arange(ROWS) % 7)
    assert find_duplicates(api, lines) == {}


def test_file_loaded_twice_under_new_keys_is_duplicated(api):
    orders = make_orders()
    table = pd.concat([orders, orders.assign(order_id=orders.order_id + 100_000)])
    assert find_duplicates(api, table) == {ROWS + row: row for row in range(ROWS)}


@pytest.mark.parametrize("is_same_customer", [False, True])
def test_label_conflict_needs_duplicate_records(api, is_same_customer):
    orders = make_orders()
    orders["price"] += 100 * (orders.index % 2)
    orders["tier"] = np.where(orders.index % 2, "gold", "basic")
    repeated = orders[:1].assign(order_id=5, tier="gold",
                                 customer=orders.customer[0] if is_same_customer else "Zoe")
    dataset = api.upload_dataset(pd.concat([orders, repeated]).to_csv(index=False),
                                 label_column="tier")
    job = api.wait_for_job(api.submit_job(dataset["id"])["id"])
    rows = api.get_scores(job["id"])["rows"]
    assert rows[0]["label_issue"] == ("conflict" if is_same_customer else None)
    assert job["result"]["labels"]["conflicts"] == sum(
        row["label_issue"] == "conflict" for row in rows)
