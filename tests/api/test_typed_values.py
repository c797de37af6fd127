"""Values as people type them: units, multipliers, 12-hour times, zone names and two-digit years."""

import re

import numpy as np
import pandas as pd
import pytest

from support.uploads import assert_dataset_equals, get_schema, get_stored_column

ROWS = 100
RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(70, 8, ROWS).round(1).tolist()
COUNTS = RNG.integers(1, 30, ROWS).tolist()


def make_csv(cells, name="x", **options):
    return pd.DataFrame({name: cells, "count": np.resize(COUNTS, len(cells))}).to_csv(index=False,
                                                                                      **options)


def read_column(api, body, **options):
    """Returns the schema entry and the values of the column x."""
    dataset = api.upload_dataset(body, **options)
    return get_schema(dataset)["x"], get_stored_column(api, dataset, "x")


def get_reasons(api, job):
    rows = api.get(f"/v1/jobs/{job['id']}/scores", explain="true").json["rows"]
    return [row["reason"] for row in rows]


@pytest.mark.parametrize("cells, values, unit", [
    (["72 kg", "49.8kg", "-3 kg", "1,200 kg", "5"], [72, 49.8, -3, 1200, 5], "kg"),
    (["72 kg", "150 lb", "80 kg", "$5", "61 kg."], [72, "150 lb", 80, "$5", 61], "kg"),
    (["1 day", "5 days", "12 days"], [1, 5, 12], "days"),
    (["21°C", "19.5 °C", "-4°C"], [21, 19.5, -4], "°C"),
    (["85 m2", "120 m2", "43 m2"], [85, 120, 43], "m2"),
    (["5m", "12m", "7m"], [5, 12, 7], "m"),
    (["300 K", "273 K", "77 K"], [300, 273, 77], "K"),
    (["2.5A", "12A", "0.5 A"], [2.5, 12, 0.5], "A"),
    (["$25.7M", "$900K", "-$1.1bn", "($2 million)", "$40"], [25.7e6, 9e5, -1.1e9, -2e6, 40], "$"),
    (["£5m", "£8.2m", "€3m"], [5e6, 8.2e6, "€3m"], "£"),
    (["1.2K", "950", "3M", "2B", "15k"], [1200, 950, 3e6, 2e9, 15e3], None),
], ids=lambda value: value[0] if isinstance(value, list) and isinstance(value[0], str) else "")
def test_numbers_with_shared_suffix_are_parsed(api, cells, values, unit):
    for body in make_csv(cells), pd.DataFrame({"x": cells}).to_json(orient="records"):
        column, actual = read_column(api, body)
        assert (column["type"], column.get("unit"), actual) == ("number", unit, values)


@pytest.mark.parametrize("suffixed_rows, is_unit", [(6, True), (2, False)])
def test_unit_among_bare_numbers_must_be_frequent(api, suffixed_rows, is_unit):
    cells = [f"{weight} kg" for weight in WEIGHTS[:suffixed_rows]] + WEIGHTS[suffixed_rows:]
    assert read_column(api, make_csv(cells))[1] == (WEIGHTS if is_unit else cells)


def test_unit_does_not_depend_on_row_order(api):
    cells = [f"{row % 97} lb" for row in range(4000)] + [f"{row % 89} kg" for row in range(46_000)]
    for ordered in cells, cells[::-1]:
        column = get_schema(api.upload_dataset(make_csv(ordered)))["x"]
        assert (column["type"], column["unit"], column["invalid"]) == ("number", "kg", 4000)


@pytest.mark.parametrize("levels", [
    ["2X", "3X", "4X"], ["12A", "13A", "14A"], ["1B", "2B", "3B"], ["4th", "5th", "6th"],
    ["12a", "14a", "7"], ["90 min", "45 min", "2 seasons"], ["5 Main St", "9 Main St"]], ids=str)
def test_codes_and_mixed_units_are_categories(api, levels):
    column, values = read_column(api, make_csv(levels * 30))
    assert (column["type"], column.get("unit"), values) == ("category", None, levels * 30)


def test_quantities_show_decimal_mark(api):
    body = make_csv(["49,8 kg", "1.200 kg", "72 kg"], sep=";")
    assert read_column(api, body)[1] == [49.8, 1200, 72]


def test_single_column_of_quantities_is_not_split_at_spaces(api):
    assert read_column(api, "x\n72.5 kg\n80 kg\n61 kg\n")[1] == [72.5, 80, 61]
    assert api.upload_dataset("n pet\n5 cats\n7 dogs\n3 cats\n")["columns"] == ["n", "pet"]


def test_quantities_can_be_column_names(api):
    assert api.upload_dataset("2.5 mg,100 m\n1,5\n4,2\n9,7\n")["columns"] == ["2.5 mg", "100 m"]


@pytest.mark.parametrize("template, wrong_cell, reason", [
    ("{} kg", "720 kg", r"x is 720 kg, far above the typical [\d.]+ kg"),
    ("{} kg", "150 lb", r'x is "150 lb", which is not a number in kg'),
    ("${}M", "$1.25B", r"x is \$1.25B, far above the typical \$[\d.]+M"),
])
def test_reason_shows_unit(api, template, wrong_cell, reason):
    job = api.run_job(make_csv([wrong_cell, *map(template.format, WEIGHTS)]))
    assert re.match(reason, get_reasons(api, job)[0])


@pytest.mark.parametrize("cells, values", [
    (["7:23 p.m.", "12:05 A.M.", "7pm", "9:30\u202fAM", "10:15 pm EST", "2024-01-31 10:00"],
     ["19:23:00", "00:05:00", "19:00:00", "09:30:00", "22:15:00", "2024-01-31 10:00"]),
    ([f"2024-07-01 12:00 {zone}" for zone in
      ["utc", "CET", "CEST", "PDT", "IST", "GMT+2", "-0300", "+0100 BST", "Europe/Paris"]],
     [f"2024-07-01T{hour}:00:00" for hour in [12, 11, 10, 19, 12, 10, 15, 11, 10]]),
    (["2024-01-01 12:00 America/New_York", "Jan 2, 2024 7 p.m.", "2024-01-01 12:00 Mars/Olympus"],
     ["2024-01-01T17:00:00", "2024-01-02T19:00:00", "2024-01-01 12:00 Mars/Olympus"]),
], ids=["12-hour", "zones", "tz database"])
def test_times_and_zone_names_are_parsed(api, cells, values):
    assert read_column(api, make_csv(cells))[1] == values


@pytest.mark.parametrize("first, last", [(1968, 1999), (1950, 1965), (1931, 2005), (1925, 1985),
                                         (2019, 2026), (2020, 2055), (1995, 2035)])
def test_two_digit_years_take_century_from_column(api, first, last):
    dates = pd.DatetimeIndex([f"{year}-04-21" for year in range(first, last + 1)])
    assert read_column(api, make_csv(dates.strftime("%m/%d/%y")))[1] == list(
        dates.strftime("%Y-%m-%d"))


def test_full_width_dates_keep_four_digit_years(api):
    full_width = {ord(digit): 0xFF10 + int(digit) for digit in "0123456789"}
    dates = ["1924-01-31", "2024-02-01", "2024-02-02"]
    assert read_column(api, make_csv([date.translate(full_width) for date in dates]))[1] == dates


def test_new_rows_use_notation_of_reference(api):
    job = api.run_job(pd.DataFrame({"weight": [f"{weight} kg" for weight in WEIGHTS],
                                    "due": [f"4/21/{20 + count}" for count in COUNTS]}).to_csv())
    body = "weight,due\n70 kg,4/21/35\n70,4/21/35\n70 lb,4/21/35\n70 lb,4/21/35\n70 lb,4/21/35\n"
    rows = api.post(f"/v1/jobs/{job['id']}/score", body).expect_status(200).json["rows"]
    assert [row["outlier"] for row in rows] == [False, False, True, True, True]


@pytest.mark.parametrize("first_fraction_row", [0, 3000])
def test_comma_lists_are_not_decimals_in_file_with_points(api, first_fraction_row):
    rows = np.arange(first_fraction_row + 60)
    frame = pd.DataFrame({
        "x": np.resize(["2,2", "1,3", "2", "4,4", "2,2", "1,2,3"], len(rows)),
        "price": [f"{row % 9}.5" if row >= first_fraction_row and row % 3 == 0 else row % 9
                  for row in rows]})
    schema = get_schema(api.upload_dataset(frame.to_csv(index=False)))
    assert (schema["x"]["type"], schema["price"]["type"], schema["price"]["invalid"]) == (
        "category", "number", 0)
    api.try_upload(frame.replace("1,2,3", "1,2").to_csv(index=False)).expect_problem(
        400, '"x"', "lists", "column_types")


def test_decimal_codes_with_letters_are_not_features(api):
    cells = [f"{row // 10}.{row % 10}" if row % 40 else f"{row // 10}X" for row in range(ROWS)]
    column = get_schema(api.upload_dataset(make_csv(cells, "production_code")))["production_code"]
    assert column["role"] != "feature"
    assert column["reason"].startswith("a code")


def test_ids_with_long_common_prefix_are_kept(api):
    ids = [f"{'directory/' * 25}{row}.png" for row in range(5)]
    assert_dataset_equals(api, api.upload_dataset(make_csv(ids)), np.c_[COUNTS[:5]], ids)
