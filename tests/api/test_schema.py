"""Column type and role inference, and cell parsing."""

import json

import numpy as np
import pandas as pd
import pytest

from support.uploads import get_schema, get_stored_column, get_stored_rows

ROWS = 60
RNG = np.random.default_rng(0)
READINGS = RNG.normal(50, 5, ROWS).round(2)
DAYS = pd.date_range("2023-12-20", periods=ROWS)
UNIQUE_INTEGERS = RNG.choice(np.arange(10_000, 99_999), ROWS, replace=False)


def make_two_column_csv(name, cells):
    return pd.DataFrame({name: list(cells), "reading": READINGS}).to_csv(index=False)


def replace_row_7(cells, replacement):
    return [replacement if row == 7 else cell for row, cell in enumerate(cells)]


# By column name: cells, expected type, expected role, and expected prefix of the reason.
COLUMNS = {
    "price": (READINGS * 2, "number", "feature", None),
    "count": (RNG.integers(0, 5, ROWS), "number", "feature", None),
    "lines_of_code": (UNIQUE_INTEGERS, "number", "feature", None),
    "price index": (UNIQUE_INTEGERS, "number", "feature", None),
    "atomic_number": (RNG.integers(1, 20, ROWS), "number", "feature", None),
    "case number": (UNIQUE_INTEGERS**2 // 10 ** (UNIQUE_INTEGERS % 4), "number", "feature", None),
    "ticket": ([f"PC {n}" if n % 3 == 0 else n // 2000 * 2000 + n % 2 for n in UNIQUE_INTEGERS],
               "text", "ignored", "mixed"),
    "weight": ([f"err{row}" if row % 8 == 0 else x for row, x in enumerate(READINGS)],
               "number", "feature", None),
    "rooms": ([["4+", "5+", "many"][row % 3] if row < 9 else row % 4 for row in range(ROWS)],
              "category", "feature", None),
    "Index": (np.arange(ROWS) % 4 + 99, "number", "feature", None),
    "index": (np.arange(ROWS) % 30, "number", "ignored", "a key"),
    "sales to date": (UNIQUE_INTEGERS // 2, "number", "feature", None),
    "year1": (UNIQUE_INTEGERS // 2, "number", "feature", None),
    "taken": (range(45_000, 45_000 + ROWS), "number", "feature", None),
    "year": (range(1960, 2020), "number", "feature", None),
    "status": (RNG.choice(["open", "shipped", "None"], ROWS), "category", "feature", None),
    "country_code": (RNG.choice(["DE", "FR"], ROWS), "category", "feature", None),
    "paid": (RNG.choice([True, False], ROWS), "category", "feature", None),
    "band": (RNG.choice(["1", "2", "3", "4+", "<1"], ROWS), "category", "feature", None),
    "sold": (DAYS.strftime("%Y-%m-%d"), "date", "feature", None),
    "OrderID": (UNIQUE_INTEGERS, "number", "id", "a key"),
    "invoice no.": (UNIQUE_INTEGERS, "number", "id", "a key"),
    "store_id": (RNG.integers(1, 4, ROWS), "number", "ignored", "a key"),
    "seq": (RNG.permutation(ROWS) + 500, "number", "id", "a counter"),
    "zip": (UNIQUE_INTEGERS // 10_000 * 11_111, "number", "ignored", "a code"),
    "branch": ([f"{n % 7:04}" for n in UNIQUE_INTEGERS], "number", "ignored", "a code"),
    "customer": ([f"Customer {n}" for n in UNIQUE_INTEGERS], "text", "id", "a name"),
    "note": ([f"call {n % 50} back" for n in range(ROWS)], "text", "ignored", "free text"),
    "place": ([f"(1.5, {n})" for n in UNIQUE_INTEGERS], "text", "ignored", "nested"),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("replacement",
                         ["right", "twelve", -999, 0.5, "1970-01-01", "1/2/2024", None])
def test_type_and_role_are_robust_to_one_invalid_cell(api, name, replacement):
    cells, kind, role, reason = COLUMNS[name]
    body = make_two_column_csv(name, cells if replacement == "right"
                               else replace_row_7(cells, replacement))
    column = get_schema(api.upload_dataset(body))[name]
    assert (column["type"], column["role"]) == (kind, role)
    assert column["reason"].startswith(reason) if reason else "reason" not in column


def test_constant_column_becomes_feature_when_one_cell_differs(api):
    for cells in ["EUR"] * ROWS, [2016] * ROWS:
        assert api.upload_dataset(
            make_two_column_csv("c", replace_row_7(cells, None)))["ignored_columns"] == ["c"]
        assert api.upload_dataset(make_two_column_csv("c", replace_row_7(cells, 7)))["columns"] == [
            "c", "reading"]


def test_sole_counter_column_is_feature(api):
    assert api.upload_dataset(
        "n\n" + "\n".join(map(str, replace_row_7(range(ROWS), 999))))["columns"] == ["n"]


@pytest.mark.parametrize("name, prefix, repeat_count, is_id", [
    ("id", "", 1, True), ("order_id", "A", 3, True), ("order_id", "A", 4, False),
    ("customer", "Customer ", 1, True), ("customer", "Customer ", 2, False),
])
def test_inferred_id_column_may_have_few_repeats(api, name, prefix, repeat_count, is_id):
    ids = [f"{prefix}{number}" for number in UNIQUE_INTEGERS]
    ids[ROWS - repeat_count:] = ids[:repeat_count]
    body = make_two_column_csv(name, ids)
    dataset = api.upload_dataset(body)
    assert (dataset["id_column"], dataset["ignored_columns"]) == (
        (name, []) if is_id else (None, [name]))
    assert get_stored_rows(api, api.upload_dataset(body, id_column=name))[-1]["id"] == ids[-1]


def test_blank_inferred_id_is_row_number(api):
    dataset = api.upload_dataset(
        make_two_column_csv("id", replace_row_7(map(str, UNIQUE_INTEGERS), None)))
    assert [row["id"] for row in get_stored_rows(api, dataset)[6:8]] == [
        str(UNIQUE_INTEGERS[6]), "row 7"]


@pytest.mark.parametrize("labels, class_count", [
    (["+", "-"], 2), (["EU", "NA"], 2), (["EU", "NA", "AS", "OC", "N/A"], 4), (["+", "-", "?"], 2),
    (["cat", "dog", "-", ""], 3), (["cat", "dog", "NA"], 2), (["cat", "dog", "-"], 2),
    (["A", "B", "NA"], 2), (["1", "2", "NA", "-", ""], 2),
])
def test_missing_marker_is_class_if_written_like_the_others(api, labels, class_count):
    body = make_two_column_csv("label", np.resize(labels, ROWS))
    assert api.upload_dataset(body, label_column="label")["classes"] == class_count


def test_column_types_override_inference(api):
    frame = pd.DataFrame({"zip": UNIQUE_INTEGERS % 3, "a, b: c": range(ROWS),
                          "when": 45_000 + READINGS, "reading": READINGS})
    dataset = api.upload_dataset(frame.to_csv(index=False),
                                 column_types="zip:category,a, b: c:number, 2:date,reading:text")
    assert [(column["type"], column["role"]) for column in dataset["schema"]] == [
        ("category", "feature"), ("number", "feature"), ("date", "feature"), ("text", "ignored")]
    assert api.upload_dataset(frame.to_csv(index=False), column_types="1:number",
                              ignore_columns="a, b: c,when")["columns"] == ["reading"]
    api.try_upload(frame.to_csv(),
                   column_types="zip:word").expect_problem(400, "zip:word", "category")
    api.try_upload(frame.to_csv(), column_types="zap:date").expect_problem(400, "zap", "zip")


def test_column_name_selects_all_matches_and_index_selects_one(api):
    body = "a,b,a,a\n1,2,3,4\n5,6,7,9\n2,1,1,3\n"
    assert api.upload_dataset(body, ignore_columns="a,a")["columns"] == ["b"]
    assert api.upload_dataset(body, ignore_columns="2")["columns"] == ["a", "b", "a"]


def test_label_column_is_not_feature(api):
    for body, column in [(make_two_column_csv("y", replace_row_7([1.0, 2.0] * 30, None)), "y"),
                         (np.c_[replace_row_7([1, 2] * 30, np.nan), READINGS], 0)]:
        dataset = api.upload_dataset(body, label_column=column)
        assert (dataset["cols"], dataset["classes"], dataset["label_column"]) == (1, 2, str(column))
        assert [row["label"] for row in get_stored_rows(api, dataset)[5:8]] == ["2", "1", None]


# Cells

@pytest.mark.parametrize("cells, values, unit", [
    (["$1,234.50", "-$5", "$-6", "($7.25)", "8"], [1234.5, -5, -6, -7.25, 8], "$"),
    (["R$ 5", "US$6.5", "$1,23,45,678"], [5, 6.5, 12_345_678], "$"),
    (["45%", "+1.5 %", "(2%)", "-3%"], [45, 1.5, -2, -3], "%"),
    (["5 €", "€ 6.5", "£7", "8€"], [5, 6.5, "£7", 8], "€"),
    (["1", "twelve", "inf", "-inf", "2", "3"], [1, "twelve", "inf", "-inf", 2, 3], None),
    (["1", "NA", "?", "--", "—", "None", "#N/A", "2", "3"], [1] + [None] * 6 + [2, 3], None),
    (["#REF!", "1", "#DIV/0!", "2", "3"], ["#REF!", 1, "#DIV/0!", 2, 3], None),
    (["#DIV/0!"] * 4 + ["#REF!", "1", "2", "3"], [None] * 4 + ["#REF!", 1, 2, 3], None),
])
def test_formatted_numbers_are_parsed(api, cells, values, unit):
    dataset = api.upload_dataset(pd.DataFrame({"x": cells}).to_csv(index=False))
    assert get_stored_column(api, dataset, "x") == values
    column = get_schema(dataset)["x"]
    assert (column.get("unit"), column["missing"], column["invalid"]) == (
        unit, values.count(None), sum(isinstance(value, str) for value in values))


def test_frequent_word_in_numeric_column_is_missing_value(api):
    cells = replace_row_7(["unknown" if row % 4 == 0 else row % 9 for row in range(ROWS)], "twelve")
    dataset = api.upload_dataset(make_two_column_csv("age", cells))
    assert get_stored_column(api, dataset, "age")[4:9] == [None, 5, 6, "twelve", None]
    assert get_schema(dataset)["age"]["gap_word"] == "unknown"


@pytest.mark.parametrize("text, numbers, expected_type", [
    ("2-10", [0, 1], "category"), ("<50", [50, 100, 250.5], "category"),
    ("90+", range(18, 90), "number"), ("unknown", [0, 1], "number")])
def test_frequent_range_among_few_numbers_is_a_level(api, text, numbers, expected_type):
    cells = [text if row % 5 == 0 else numbers[row * 7 % len(numbers)] for row in range(ROWS)]
    dataset = api.upload_dataset(make_two_column_csv("birds", cells))
    assert get_schema(dataset)["birds"]["type"] == expected_type


def test_long_counter_may_start_with_repeats(api):
    rows = np.arange(20_000)
    frame = pd.DataFrame({"step": np.maximum(rows, 1800), "hour": rows % 24, "x": rows % 7 / 2})
    assert api.upload_dataset(frame.to_csv(index=False))["columns"] == ["hour", "x"]


def test_missing_reject_applies_only_to_features(api):
    body = make_two_column_csv("x", replace_row_7(READINGS, "7O.5"))
    api.try_upload(body, missing="reject").expect_problem(400, "row 7", "line 9", '"x"', "7O.5")
    api.upload_dataset(make_two_column_csv("zip", replace_row_7(UNIQUE_INTEGERS, "7O")),
                       missing="reject")


@pytest.mark.parametrize("variant", [
    "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d",
    "%-d %B %Y", "%b %-d, %Y", "%A, %B %-d, %Y", "%Y-%m-%dT00:00:00.000Z", "%m/%d/%Y 12:00 AM",
    "%Y-%m-%d 01:30:00+01:30", "serial", "seconds", "milliseconds"])
def test_common_date_formats_are_parsed(api, variant):
    numbers = {"serial": (DAYS - pd.Timestamp("1899-12-30")).days,
               "seconds": DAYS.as_unit("s").asi8, "milliseconds": DAYS.as_unit("ms").asi8}
    cells = numbers[variant] if variant in numbers else DAYS.strftime(variant)
    dataset = api.upload_dataset(make_two_column_csv("Order date", cells))
    assert get_stored_column(api, dataset, "Order date") == list(DAYS.strftime("%Y-%m-%d"))


def test_serial_dates_flag_same_rows_as_iso_dates(api):
    offsets = np.random.default_rng(1).gamma(2, 60, 400).round()
    days = pd.DatetimeIndex(replace_row_7(DAYS[0] + pd.to_timedelta(offsets, "D"), "1970-01-01"))
    frame = pd.DataFrame({"reading": np.random.default_rng(2).normal(50, 5, 400)})
    formatted, serial = (api.run_job(frame.assign(sold=cells).to_csv(index=False))["id"]
                         for cells in (days, (days - pd.Timestamp("1899-12-30")).days))
    assert api.get_column(formatted, "outlier")[7]
    assert list(api.get_column(formatted, "outlier")) == list(api.get_column(serial, "outlier"))


@pytest.mark.parametrize("cells, displayed", [
    (["2024-02-29 13:05", "2023-02-29 13:05", "1969-12-31T23:59:59", "2024-03-01"],
     ["2024-02-29T13:05:00", "2023-02-29 13:05", "1969-12-31T23:59:59", "2024-03-01T00:00:00"]),
    (["9:30", "12:05 am", "1:05:09 PM"], ["09:30:00", "00:05:00", "13:05:09"]),
    (["2024-01", "Feb 2024", "03/2024"], ["2024-01-01", "2024-02-01", "2024-03-01"]),
    (["2024-01-13", "2024-01-14", "01/02/2024"], ["2024-01-13", "2024-01-14", "01/02/2024"]),
    (["13/01/2024", "14/01/2024", "01/15/2024"], ["2024-01-13", "2024-01-14", "01/15/2024"]),
])
def test_times_months_and_invalid_dates(api, cells, displayed):
    dataset = api.upload_dataset(pd.DataFrame({"t": cells}).to_csv(index=False))
    assert get_stored_column(api, dataset, "t") == displayed


def test_ambiguous_day_and_month_require_date_order(api):
    body = "due,x\n01/02/2024,1\n01/03/2024,2\n02/02/2024,5\n"
    api.try_upload(body).expect_problem(400, '"due"', "day and month", "date_order=")
    for order, first in ("day_first", "2024-02-01"), ("month_first", "2024-01-02"):
        assert get_stored_column(api, api.upload_dataset(body, date_order=order), "due")[0] == first
    assert api.upload_dataset(body, ignore_columns="due")["columns"] == ["x"]
    unambiguous = "due,paid\n01/02/2024,01/20/2024\n01/03/2024,01/21/2024\n02/02/2024,02/22/2024\n"
    assert get_stored_column(api, api.upload_dataset(unambiguous), "due")[0] == "2024-01-02"


# Long files, which are read in batches on several threads

def make_long_frame(rows=30_000):
    """Returns a frame whose first 1,000 rows imply the wrong type or role for every column."""
    row = np.arange(rows)
    late = row > 1000
    return pd.DataFrame({
        "name": np.where(row == rows - 1, "n0", [f"n{item}" for item in row]),
        "key": [f'k{item}\n"x",1,\n],[' if item % 50 == 0 else f"k{item}" for item in row],
        "kind": np.where(late, np.array(["z", "b", "m"])[row % 3], "7"),
        "amount": np.where(row < 200, "unknown", np.where(late, row / 8, row % 9).astype(str)),
        "flag": late * 1,
        "due": np.where(late, "01/31/2024", "01/02/2024"),
    })


@pytest.mark.parametrize("serialize", [lambda frame: frame.to_csv(
    index=False), lambda frame: frame.to_json(orient="records"), lambda frame: frame.to_json(
        orient="records", lines=True), lambda frame: frame.to_json(orient="split", index=False)],
                         ids=["csv", "json", "lines", "split"])
def test_type_inference_is_independent_of_row_order(api, serialize):
    frame = make_long_frame()
    indices = [0, 199, 200, 1000, 1001, 17_050, 29_999]
    forward, backward = api.upload_dataset(serialize(frame)), api.upload_dataset(
        serialize(frame[::-1]))
    assert forward["schema"] == backward["schema"]
    assert (forward["id_column"], forward["columns"]) == ("key", ["kind", "amount", "flag", "due"])
    for dataset, rows in (forward, indices), (backward, [len(frame) - 1 - row for row in indices]):
        actual = api.get(f"/v1/datasets/{dataset['id']}/rows", rows=",".join(map(str, rows))).json
        assert [(row["id"], row["values"]) for row in actual["rows"]] == [
            (row.key, [row.kind, row.amount if row.amount == "unknown" else float(row.amount),
                       row.flag, pd.Timestamp(row.due).strftime("%Y-%m-%d")])
            for row in frame.iloc[indices].itertuples()]


def test_leading_dates_do_not_determine_type(api):
    cells = ["2020-01-01"] * 300 + list(np.arange(700) / 8)
    forward, backward = (api.upload_dataset(pd.DataFrame({"x": item}).to_csv(), header=True)
                         for item in (cells, cells[::-1]))
    assert forward["schema"] == backward["schema"] and forward["columns"] == ["x"]


def test_error_in_late_batch_reports_correct_position(api):
    lines = ["a,b"] + ["1.5,2.25"] * 200_000
    api.try_upload("\n".join([*lines, "1", *lines[1:]])).expect_problem(
        400, "row 200000", "line 200002")
    assert api.upload_dataset("\n".join([*lines, "Total,450000"]))["rows"] == 200_000


# New rows

@pytest.fixture(scope="module")
def dataset(api):
    frame = pd.DataFrame({"order_id": UNIQUE_INTEGERS, "status": [
        "open", "shipped"] * 30, "day": DAYS.strftime("%m/%d/%Y"), "age": [
            "unknown" if row % 4 == 0 else row % 9 for row in range(ROWS)], "price": READINGS})
    return api.upload_dataset(frame.to_csv(index=False, sep=";", decimal=","))["id"]


def parse_new_rows(api, job, body, **options):
    reply = api.post(f"/v1/jobs/{job}/score", body, values=True, **options).expect_status(200)
    return [(row["id"], *row["values"]) for row in reply.json["rows"]]


def test_new_rows_are_parsed_with_dataset_schema(api, dataset):
    job = api.wait_for_job(api.submit_job(dataset)["id"])["id"]
    expected = [("7", "shiped", "2024-01-02", None, 1.234)]
    assert parse_new_rows(api, job, 'price,age,day,status,order_id\n"1,234",unknown,1/2/24,shiped,7'
                          ) == expected
    assert parse_new_rows(api, job, "7,shiped,01/02/2024,,1.234") == expected
    record = {"order_id": 7, "status": "shiped", "day": "2024-01-02", "price": 1.234}
    assert parse_new_rows(api, job, json.dumps(record)) == expected
    api.post(f"/v1/jobs/{job}/score",
             json.dumps({**record, "Age": "x"})).expect_problem(400, '"age"')
    api.post(f"/v1/jobs/{job}/score", json.dumps(record),
             missing="reject").expect_problem(400, '"age"')
    api.post(f"/v1/jobs/{job}/score",
             np.ones((1, 4))).expect_problem(400, "category", "CSV or JSON")


def test_new_rows_can_omit_ignored_columns(api, dataset):
    job = api.wait_for_job(api.submit_job(dataset, ignore_columns="day,age")["id"])["id"]
    for body in "status,price\nopen,50.5", '[["open", 50.5]]':
        assert parse_new_rows(api, job, body, missing="reject") == [("0", "open", None, None, 50.5)]
    job = api.wait_for_job(api.submit_job(dataset, ignore_columns="status,day")["id"])["id"]
    assert parse_new_rows(api, job, np.array([[3, 50]])) == [("0", None, None, 3, 50)]
