"""A table's wrong cells: `cells`, `corrected`, each row's `cell_errors`, and `values=all`."""

import csv
import datetime
import io
import json
import string

import numpy as np
import pytest

from support.client import Client
from support.data import make_subspace_matrix
from support.orders import encode_csv, make_orders, read_csv
from support.releases import load_recording, restore_store

TOWNS = ["Aberdeen", "Bordeaux", "Cagliari", "Dortmund", "Eindhoven", "Florence", "Göteborg",
         "Helsinki", "Innsbruck", "Katowice", "Lausanne", "Murcia"]
STATUSES = ["delivered", "shipped", "returned"]

# By row and column: the wrong value, its kind, and whether `corrected` restores the original.
ERRORS = {
    (10, "status"): ("delivxred", "spelling", True),
    (20, "zip"): ("35007", "dependency", True),
    (30, "email"): ("nobody.example.org", "pattern", False),
    (40, "weight"): ("5000.0 kg", "range", False),
    (50, "quantity"): ("0", "relation", True),
    (60, "weight"): ("heavy", "invalid", False),
    (60, "status"): ("shiped", "spelling", True),
    (70, "country"): ("", "missing", True),
    (80, "order_id"): (make_orders()[79]["order"], "duplicate_key", False),
}


def make_clean_records(count=600, seed=0):
    rng = np.random.default_rng(seed)
    return [{
        "order_id": order["order"], "town": TOWNS[row % 12], "zip": str(35000 + 7 * (row % 12)),
        "country": "France",
        "email": "".join(rng.choice(list("abcdefghiklmnoprstu"), 7)) + "@example.org",
        "quantity": str(order["quantity"]), "price": f"{order['price']:.2f}",
        "total": f"{order['total']:.2f}", "weight": f"{order['weight']} kg",
        "status": STATUSES[row % 7 % 3],
    } for row, order in enumerate(make_orders(count, seed))]


def plant_errors(records, values):
    return [{name: values.get((row, name), value) for name, value in record.items()}
            for row, record in enumerate(records)]


CLEAN = make_clean_records()
DIRTY = plant_errors(CLEAN, {cell: value for cell, (value, _, _) in ERRORS.items()})
NAMES = list(CLEAN[0])


def run_table(api, body, **options):
    """Returns the path of a finished job on `body`, with the upload's `options`."""
    job = api.wait_for_job(api.submit_job(api.upload_dataset(body, **options)["id"])["id"])
    return f"/v1/jobs/{job['id']}"


def get_cells(api, path, **options):
    return api.get(f"{path}/cells", **options).expect_status(200).json["cells"]


def index_cells(cells):
    return {(cell["row"], cell["name"]): cell for cell in cells}


def encode_rows(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def read_rows(reply):
    return list(csv.reader(io.StringIO(reply.expect_status(200).text, newline="")))


@pytest.fixture(scope="module")
def path(api):
    return run_table(api, encode_csv(DIRTY))


@pytest.fixture(scope="module")
def cells(api, path):
    return get_cells(api, path)


# The list

@pytest.mark.parametrize("row, name", ERRORS)
def test_each_kind_is_reported_with_its_value_and_suggestion(cells, row, name):
    value, kind, is_determined = ERRORS[row, name]
    cell = index_cells(cells)[row, name]
    assert (cell["id"], cell["column"]) == (DIRTY[row]["order_id"], NAMES.index(name))
    assert (cell["value"], cell["kind"], cell["alternatives"]) == (value, kind, [])
    assert cell["suggested"] == (CLEAN[row][name] if is_determined else None)


def test_only_planted_cells_are_reported_the_most_probable_first(api, path, cells):
    assert index_cells(cells).keys() == ERRORS.keys() | {(79, "order_id")}
    assert cells == sorted(cells, key=lambda cell: (-cell["probability"], cell["row"]))
    assert cells[-1]["probability"] > 0.5
    assert api.get(path).json["result"]["cell_errors"] == len(cells)


@pytest.mark.parametrize("row, name, expected", [
    (10, "status", 'status is "delivxred", probably a misspelling of "delivered"'),
    (20, "zip", 'rows with town "Innsbruck" have '),
    (30, "email", "which does not look like the column's other values, such as "),
    (40, "weight", "weight is 5000 kg, far above the typical "),
    (50, "quantity", f"suggest {CLEAN[50]['quantity']}"),
    (60, "weight", 'weight is "heavy", which is not a number in kg'),
    (70, "country", 'country is missing, while 599 of 599 rows have "France"'),
    (80, "order_id", "which should be unique but is also in row 79")])
def test_reason_describes_the_error(cells, row, name, expected):
    assert expected in index_cells(cells)[row, name]["reason"]


@pytest.mark.parametrize("options, matches", [
    ({}, lambda cell: True),
    ({"column": "status"}, lambda cell: cell["name"] == "status"),
    ({"column": 8}, lambda cell: cell["name"] == "weight"),
    ({"kind": "duplicate_key"}, lambda cell: cell["kind"] == "duplicate_key"),
    ({"kind": "invalid", "column": "weight"}, lambda cell: cell["value"] == "heavy"),
    ({"kind": "invalid", "column": "town"}, lambda cell: False)])
def test_filters_and_pages_select_from_the_list(api, path, cells, options, matches):
    expected = list(filter(matches, cells))
    for offset, limit in [(0, 100), (0, 0), (1, 1), (100, 5)]:
        assert api.get(f"{path}/cells", offset=offset, limit=limit, **options).json == {
            "total": len(expected), "cells": expected[offset:offset + limit]}


def test_min_probability_is_inclusive(api, path, cells):
    minimum = cells[len(cells) // 2]["probability"]
    assert get_cells(api, path, min_probability=minimum) == [
        cell for cell in cells if cell["probability"] >= minimum]
    assert get_cells(api, path, min_probability=0)[:len(cells)] == cells


def test_csv_has_the_same_cells(api, path, cells):
    reply = api.get(f"{path}/cells", format="csv")
    assert reply.text == api.get(f"{path}/cells", headers={"Accept": "text/csv"}).text
    for line, cell in zip(read_csv(reply), cells, strict=True):
        assert float(line.pop("probability")) == cell["probability"]
        assert line == {name: "" if cell[name] in (None, []) else str(cell[name]) for name in line}


@pytest.mark.parametrize("route, option, value", [
    ("cells", "column", "twon"), ("cells", "column", 10), ("cells", "kind", "typo"),
    ("cells", "format", "npy"), ("cells", "limit", -1), ("cells", "min_probability", 2),
    ("corrected", "min_probability", "high"), ("scores", "values", "every")])
def test_invalid_option_is_rejected(api, path, route, option, value):
    api.get(f"{path}/{route}", **{option: value}).expect_problem(400, option, f"'{value}'")


def test_columns_with_equal_names_are_distinguished_by_number(api):
    rows = [[record[name] for name in ("order_id", "town", "zip", "price", "weight")]
            for record in DIRTY]
    rows[5][3] = "TBD"
    path = run_table(api, encode_rows([["order_id", "town", "zip", "amount", "amount"], *rows]))
    named = get_cells(api, path, column="amount", kind="invalid")
    assert {(cell["row"], cell["column"]) for cell in named} == {(5, 3), (60, 4)}
    cell, = get_cells(api, path, column=4, kind="invalid")
    assert cell["reason"].startswith('amount (column 4) is "heavy"')


def test_ambiguous_cell_names_its_alternative_and_is_not_corrected(api):
    row = next(row for row, record in enumerate(CLEAN)
               if record["quantity"] == "1" and 8 < float(record["price"]) < 12)
    records = plant_errors(CLEAN, {(row, "total"): f"{3.1 * float(CLEAN[row]['total']):.2f}"})
    path = run_table(api, encode_csv(records))
    cell, = get_cells(api, path)
    assert {cell["name"], *cell["alternatives"]} >= {"price", "total"}
    assert [NAMES[column] for column in cell["alternative_columns"]] == cell["alternatives"]
    assert cell["reason"].endswith(" could be wrong instead)")
    assert read_csv(api.get(f"{path}/corrected")) == records


def test_discounted_total_never_replaces_a_right_cell(api):
    rows = [row for row, record in enumerate(CLEAN) if record["quantity"] in ("1", "2")][:12]
    records = plant_errors(CLEAN, {(row, "total"): f"{factor * float(CLEAN[row]['total']):.2f}"
                                   for row, factor in zip(rows, [0.9, 0.9, 10] * 4, strict=True)})
    path = run_table(api, encode_csv(records))
    assert sorted(cell["row"] for cell in get_cells(api, path)) == rows
    corrected = read_csv(api.get(f"{path}/corrected"))
    assert all(corrected[row] in (records[row], CLEAN[row]) for row in rows)


# Valid values that resemble errors

def make_words(count, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("abcdefghiklmnoprstu"), 9)).title() for _ in range(count)]


def get_column_cells(api, **columns):
    """Returns the cells reported in a table of `columns` and an unrelated number."""
    rows = list(zip(*columns.values(), strict=True))
    readings = np.random.default_rng(0).normal(50, 5, len(rows)).round(2)
    return get_cells(api, run_table(api, encode_rows(
        [[*columns, "reading"], *([*row, x] for row, x in zip(rows, readings, strict=True))])))


def test_sequence_with_many_repetitions_is_not_a_key(api):
    missions = [f"Probe-{row}" for row in range(400)] + make_words(5) * 40
    assert get_column_cells(api, mission=missions) == []


def test_new_name_in_a_column_with_many_unique_names_is_valid(api):
    people = [*range(60)] * 8 + [*range(60, 300)]
    names, codes = make_words(300), make_words(300, seed=1)
    codes[299] = codes[0]
    name_cells = [names[person] for person in people]
    name_cells[5] = names[6]
    cell, = get_column_cells(api, name=name_cells, code=[codes[person] for person in people])
    assert cell["row"] == 5


@pytest.mark.parametrize("has_unique_cities", [False, True])
def test_weak_dependency_is_not_enforced_for_its_missing_values(api, has_unique_cities):
    rng, cities, offices = np.random.default_rng(0), make_words(440), make_words(40, seed=1)
    rows = [(cities[row % 40], offices[row % 40]) for row in range(240)]
    rows += [(cities[row % 40], offices[rng.integers(40)]) for row in range(80)] * 2
    if has_unique_cities:
        rows += [(city, offices[index % 40]) for index, city in enumerate(cities[40:])]
        rows += [(cities[row % 40], "") for row in range(160)]
    else:
        rows += [(cities[40 + row % 20], "") for row in range(160)]
    city_cells, office_cells = zip(*rows, strict=True)
    assert get_column_cells(api, city=city_cells, office=office_cells) == []


@pytest.mark.parametrize("valid, letters", [
    (["Trinity Colleges For Science", "Trinity College Far Science"], "abcdef"),
    ([f"{town} College For Science" for town in ("Évry", "Łodz", "Омск")],
     string.ascii_lowercase)])
def test_valid_word_is_not_reported_among_misspellings(api, valid, letters):
    names = [f"{word} College For Science" for word in make_words(600)]
    for row, letter in enumerate(letters):
        names[row] = names[row].replace("College", f"Col{letter}lege")
    cells = get_column_cells(api, name=names + valid)
    assert sorted(cell["row"] for cell in cells) == [*range(len(letters))]


def test_marked_level_is_not_a_misspelling(api):
    rocks = ["Basalt", "Dacite", "Rhyolite"] * 100 + ["Basalt*", "Ba-salt"]
    assert [cell["value"] for cell in get_column_cells(api, rock=rocks)] == ["Ba-salt"]


def test_reason_shows_a_difference_at_the_end_of_a_long_text(api):
    notes = [f"{word} {'received and inspected ' * 4}at the warehouse" for word in make_words(300)]
    notes[7] = notes[7].replace("warehouse", "warehuose")
    cell, = get_column_cells(api, note=notes)
    assert cell["reason"].startswith('note is "...')
    assert 'warehuose", possibly a misspelling of "...' in cell["reason"]
    assert cell["reason"].endswith('warehouse"')


def test_number_that_only_differs_from_its_neighbours_is_not_listed_by_default(api):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 600)
    x, y = angles.round(3), (np.cos(3 * angles) + rng.normal(0, 0.01, 600)).round(3)
    row = int(np.argmax(y))
    y[row] = -0.5
    path = run_table(api, encode_rows([["x", "y"], *zip(x, y, strict=True)]))
    assert get_cells(api, path) == []
    assert get_cells(api, path, min_probability=0.1)[0]["row"] == row


def test_few_values_in_another_unit_are_invalid(api):
    weights = [record["weight"] for record in CLEAN]
    weights[5:8] = "110.2 lbs", "120 lbs", "99 lb"
    assert [(cell["row"], cell["kind"], cell["suggested"])
            for cell in get_column_cells(api, weight=weights)] == [
        (row, "invalid", None) for row in (5, 6, 7)]


def test_repeated_code_among_numbers_is_valid(api):
    weights = [record["weight"].removesuffix(" kg") for record in CLEAN]
    errors = ["Ongiong"] + ["#####", "5O.1", "x"] * 4
    weights[:23] = errors + ["Ongoing"] * 3 + ["ongoing"] * 2 + ["<5"] * 5
    path = run_table(api, encode_rows([["weight", "price"], *(
        [weight, record["price"]] for weight, record in zip(weights, CLEAN, strict=True))]))
    assert sorted(cell["value"] for cell in get_cells(api, path)) == sorted(errors)
    new_rows = [["weight", "price"], ["Ongoing", 20], ["Unheard", 20], *[[50, 20]] * 20]
    rows = api.post(f"{path}/score", encode_rows(new_rows), explain=True).json["rows"]
    assert [cell["value"] for row in rows for cell in row["cell_errors"]] == ["Unheard"]


@pytest.mark.parametrize("template, is_listed", [
    ("{}-2300", False), ("{} lbs", False), ("(†)", False), ("1{}x0 kg", True)])
def test_notation_that_many_rows_share_is_not_listed_by_default(api, template, is_listed):
    loads = [f"{1500 + 7 * row % 900} kg" for row in range(600)]
    loads[:20] = [template.format(40 + row) for row in range(20)]
    days = [f"2024-03-{1 + row % 28:02}" for row in range(600)]
    days[20:40] = [f"2024-03-{40 + row}" for row in range(20)]
    cells = get_column_cells(api, load=loads, day=days)
    assert sorted(cell["row"] for cell in cells) == [*range(0 if is_listed else 20, 40)]


@pytest.mark.parametrize("tail, expected_rows", [
    ([4, 8, 16, 32, 64, 128, 256, 512], []), ([256, 384, 512], [0, 1, 2])])
def test_extreme_is_valid_if_it_continues_a_heavy_tail(api, tail, expected_rows):
    changes = np.random.default_rng(2).exponential(1, 600) - 1
    changes[:len(tail)] = tail
    cells = get_column_cells(api, change=changes.round(3))
    assert sorted(cell["row"] for cell in cells) == expected_rows


@pytest.mark.parametrize("output_factor, expected_rows", [(1, []), (0.2, [0])])
def test_extreme_is_valid_if_its_row_supports_it(api, output_factor, expected_rows):
    rng = np.random.default_rng(2)
    staff = rng.uniform(20, 100, 600).round()
    staff[0] = 400
    output = 30 * staff * rng.normal(1, 0.02, 600)
    output[0] *= output_factor
    cells = get_column_cells(api, staff=staff, output=output.round())
    assert [cell["row"] for cell in cells] == expected_rows


@pytest.mark.parametrize("pallet_rows, expected_rows", [
    (range(15), [0]), (range(300, 315), [*range(15)])])
def test_extreme_is_valid_if_its_level_explains_it(api, pallet_rows, expected_rows):
    rng = np.random.default_rng(2)
    weights = np.r_[90_000, rng.normal(900, 40, 14), rng.normal(50, 3, 585)].round(1)
    kinds = ["pallet" if row in pallet_rows else "parcel" for row in range(600)]
    cells = get_column_cells(api, kind=kinds, weight=weights)
    assert sorted(cell["row"] for cell in cells) == expected_rows


def test_value_that_changes_in_the_course_of_a_day_is_valid(api):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(row // 6) for row in range(600)]
    sites = [TOWNS[(row + 1) // 156] for row in range(600)]
    sites[50] = TOWNS[2]
    assert [cell["row"] for cell in get_column_cells(api, day=days, site=sites)] == [50]


def test_slipped_decimal_point_in_a_heavy_tail_breaks_its_relation(api):
    rng = np.random.default_rng(2)
    net = (100 * rng.pareto(1, 600) + 10).round(2)
    gross = (net * rng.normal(1.2, 0.01, 600)).round(2)
    row = int(np.argsort(net)[-5])
    gross[row] *= 10
    assert [cell["row"] for cell in get_column_cells(api, net=net, gross=gross)] == [row]


def test_repeated_key_is_reported_in_a_sequence_written_with_decimals(api):
    ids = [f"{5000 + row}.0" for row in range(300)]
    ids[10:13] = [ids[200]] * 3
    assert sorted(cell["row"] for cell in get_column_cells(
        api, objectid=ids, name=make_words(300))) == [10, 11, 12, 200]


def test_word_that_another_column_repeats_is_valid(api):
    beers = [f"{word} Stout" for word in make_words(600)]
    beers[3], beers[4] = "Export Stoudt", "Winter Stuot"
    breweries = ["Stoudt Brewing", "Alaskan Brewing", "Anchor Brewing"] * 200
    cell, = get_column_cells(api, beer=beers, brewery=breweries)
    assert cell["row"] == 4 and cell["reason"].endswith('misspelling of "Winter Stout"')


def test_small_count_that_a_sum_confirms_is_valid(api):
    rng = np.random.default_rng(1)
    men, women = rng.lognormal(10, 1.5, (2, 600)).astype(int)
    men[:4] = 0, 0, 3, 53
    assert get_column_cells(api, men=men, women=women, total=men + women) == []


def test_zero_that_continues_a_skewed_count_is_valid(api):
    months = np.random.default_rng(1).gamma(2, 20, 2000).round()
    months[:8] = 0
    assert get_column_cells(api, months=months) == []


def test_product_with_a_zero_factor_is_valid(api):
    years = np.random.default_rng(1).gamma(2, 9, 600).round() + 1
    years[:2] = 0
    assert get_column_cells(api, years=years, squared=years**2) == []


def test_code_that_is_frequent_within_its_level_is_valid(api):
    rng = np.random.default_rng(1)
    groups = rng.permutation(np.repeat(range(5), [900, 330, 160, 22, 23]))
    noise = {name: rng.normal(size=len(groups)).round(2) for name in "abcdefghijkl"}
    assert get_column_cells(api, group=np.take([*TOWNS[:4], TOWNS[3]], groups),
                            band=np.take([1, 2, 5, 3, 8], groups), **noise) == []


def test_missing_number_is_not_filled_from_a_close_relation(api):
    rng = np.random.default_rng(1)
    before = rng.lognormal(14, 2.5, 200).round()
    after = [*(before * rng.normal(1.02, 0.003, 200)).round()[:-1], ""]
    assert get_column_cells(api, before=before, after=after) == []


def test_frequent_missing_values_in_a_clean_column_are_valid(api):
    tribes = make_words(12)
    assert get_column_cells(
        api, season=TOWNS * 50, unused=["NA"] * 580 + [""] * 20,
        tribe=[tribes[row % 12] if row % 5 < 3 else "" for row in range(600)]) == []


# Values that the data do not determine

def test_word_in_prose_is_corrected_only_to_a_repeated_value(api):
    notes = [f"cat stuck behind the {word} building" for word in make_words(500)]
    notes += ["dog stuck under the fence"] * 100
    notes[3], notes[4] = notes[3].replace("stuck", "struck"), "dog stuck undre the fence"
    assert {cell["row"]: cell["suggested"] for cell in get_column_cells(api, note=notes)} == {
        3: None, 4: "dog stuck under the fence"}


def test_dependent_in_another_case_has_a_suggestion(api):
    codes = ["WA", "OR", "CA", "NV", "UT", "CO"]
    states = [codes[row % 12 // 2] for row in range(1200)]
    for row in range(100, 1200, 55):  # towns of the same name in other states
        states[row] = codes[(row % 12 // 2 + 1) % 6]
    states[0] = "wa"
    cells = index_cells(get_column_cells(api, town=TOWNS * 100, state=states))
    assert cells[0, "state"]["suggested"] == "WA"


@pytest.mark.parametrize("min_probability", [0.5, 0.99])
def test_number_is_not_replaced_while_a_related_wrong_cell_remains(api, min_probability):
    rng = np.random.default_rng(0)
    east, north = rng.integers(1000, 9000, (2, 600))
    rows = [["east", "north", "latitude", "longitude"]] + [
        [str(x), str(y), str(50_000 + 3 * y + x), f"{90_000 + 3 * x - y + noise:.0f}"]
        for x, y, noise in zip(east, north, rng.normal(0, 200, 600), strict=True)]
    expected = [list(row) for row in rows]
    rows[5][2] = "1"
    rows[9][2:] = expected[9][2:] = ["0", "0"]
    path = run_table(api, encode_rows(rows))
    assert index_cells(get_cells(api, path))[8, "latitude"]["suggested"]
    assert read_rows(api.get(f"{path}/corrected", min_probability=min_probability)) == expected


def test_exception_in_a_small_group_is_not_corrected(api):
    people = [*range(150)] * 4
    names = make_words(150)
    towns = [TOWNS[person % 12] for person in people]
    towns[7] = TOWNS[0]
    cell, = get_column_cells(api, name=[names[person] for person in people], town=towns)
    assert (cell["row"], cell["suggested"]) == (7, None)
    assert cell["reason"].endswith(f'3 of 4 rows with name "{names[7]}" have "{TOWNS[7]}"')


@pytest.mark.parametrize("team", ["Green", "World XI"])
def test_exception_to_a_many_to_one_dependency_is_not_corrected(api, team):
    teams = [["Red", "Green", "Blue"][row % 3] for row in range(600)]
    cell, = get_column_cells(api, town=TOWNS * 50, team=[team, *teams[1:]])
    assert (cell["value"], cell["suggested"]) == (team, None)


@pytest.mark.parametrize("code, expected", [("14A-350", None), ("14--350", "14-350")])
def test_pattern_is_repaired_only_if_no_letter_is_lost(api, code, expected):
    codes = [f"{10 + row % 90}-{100 + row * 7 % 900}" for row in range(600)]
    cell, = get_column_cells(api, code=[*codes, code])
    assert (cell["value"], cell["suggested"]) == (code, expected)


@pytest.mark.parametrize("step, expected_count", [(3, 0), (200, 3)])
def test_number_is_filled_only_if_it_is_seldom_missing(api, step, expected_count):
    first, second = np.random.default_rng(0).integers(100, 900, (2, 600))
    totals = [total if row % step else "" for row, total in enumerate(first + second)]
    assert len(get_column_cells(api, first=first, second=second, total=totals)) == expected_count


def test_missing_term_that_its_sum_skips_is_not_filled_with_zero(api):
    first, second = np.random.default_rng(0).integers(0, 20, (2, 600))
    second[:5] = 0
    assert get_column_cells(api, first=first, second=[""] * 5 + [*second[5:]],
                            total=first + second) == []


def test_row_that_contradicts_its_group_twice_is_not_corrected(api):
    farms = [*range(24)] * 25
    names, models = make_words(24), make_words(5, seed=1)
    rows = [[names[farm], TOWNS[farm % 7], models[farm % 5]] for farm in farms]
    rows[0][1:] = TOWNS[3], models[2]
    cells = get_column_cells(api, **dict(zip(("farm", "town", "model"), zip(*rows, strict=True),
                                             strict=True)))
    assert cells
    assert all((cell["row"], cell["suggested"], cell["alternatives"]) == (0, None, ["farm"])
               for cell in cells)


def test_approximate_relation_gives_no_suggestion(api):
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 20000, 600).round(1)
    years = (days // 365 + 1960).astype(int)
    days[9] = 900000
    cell, = get_column_cells(api, day=days, launch=years * 3)
    assert (cell["row"], cell["name"], cell["suggested"]) == (9, "day", None)


# Rows

def test_explained_rows_have_their_cells_and_are_to_fix(api, path, cells):
    rows = api.get(f"{path}/scores", explain=True, to_fix=True).json["rows"]
    assert [cell for row in rows for cell in row["cell_errors"]] == sorted(
        cells, key=lambda cell: (cell["row"], cell["column"]))
    assert api.get(path).json["result"]["to_fix"] == len(rows)
    explanation = api.get(f"{path}/rows/60").json
    first, second = (cell for cell in cells if cell["row"] == 60)
    assert explanation["reason"] == f"{first['reason']}; {second['reason']}"
    assert explanation["reason_column"] == first["name"]


def test_new_rows_are_checked_by_their_own_columns(api, path):
    api.request("PUT", "/v1/models/cell-errors",
                json={"job": path.rpartition("/")[2]}).expect_status(201)
    clean = [dict(reversed(record.items())) for record in make_clean_records(40, seed=1)]
    wrong = {(3, "town"): "Dortmxnd", (7, "quantity"): "0"}
    for route in (path, "/v1/models/cell-errors"):
        reply = api.post(f"{route}/score", encode_csv(plant_errors(clean, wrong)), explain=True)
        rows = reply.expect_status(200).json["rows"]
        assert [(cell["row"], cell["column"], cell["value"], cell["suggested"])
                for row in rows for cell in row["cell_errors"]] == [
            (row, list(clean[0]).index(name), value, clean[row][name])
            for (row, name), value in wrong.items()]
    api.delete("/v1/models/cell-errors").expect_status(204)


def test_all_values_have_every_column(api, path):
    reply = api.get(f"{path}/scores", values="all").json
    row = dict(zip(reply["columns"], reply["rows"][70]["values"], strict=True))
    assert list(row) == NAMES
    assert (row["order_id"], row["email"], row["country"], row["price"]) == (
        CLEAN[70]["order_id"], CLEAN[70]["email"], None, float(CLEAN[70]["price"]))
    lines = read_csv(api.get(f"{path}/scores", values="all", format="csv"))
    assert [{name: line[name] for name in NAMES} for line in lines] == DIRTY
    new = [{"note": "a new column", **CLEAN[0]}]
    line, = read_csv(api.post(f"{path}/score", encode_csv(new), values="all", format="csv"))
    assert line.items() >= new[0].items()


# The corrected file

def test_corrected_file_differs_only_in_determined_cells(api, path):
    assert read_csv(api.get(f"{path}/corrected")) == plant_errors(CLEAN, {
        cell: value for cell, (value, _, is_determined) in ERRORS.items() if not is_determined})
    certain = {cell: reported["suggested"] for cell, reported in index_cells(
        get_cells(api, path, min_probability=1)).items() if reported["suggested"]}
    assert read_csv(api.get(f"{path}/corrected", min_probability=1)) == plant_errors(DIRTY, certain)


def get_time(group):
    return datetime.datetime(2023, 1, 3, 1, 5) + group * datetime.timedelta(days=37, minutes=131)


POINT_NOTATIONS = [
    lambda group: f"${group**3 * 17.5 + 3:,.2f}",
    lambda group: f"{group * 1.25 - 6:.2f} kg",
    lambda group: f"{group * 7.3:.1f}%",
    lambda group: f"${group * 4.7 + 1.5:.1f}M",
    lambda group: str(round(group * 1.37 + 0.04, 2)),
    lambda group: f"{get_time(group):%d/%m/%Y}",
    lambda group: f"{get_time(group):%-m/%-d/%y %H:%M}",
    lambda group: f"{get_time(group):%B %-d, %Y}",
    lambda group: f"{get_time(group):%-I:%M %p}".replace("AM", "a.m.").replace("PM", "p.m.")]
COMMA_NOTATIONS = [
    lambda group: f"{group**3 * 17.5 + 3:_.2f} €".replace(".", ",").replace("_", "."),
    lambda group: f"{group * 1.25 - 6:.2f}".replace(".", ","),
    lambda group: f"{get_time(group):%d.%m.%Y}"]


@pytest.mark.parametrize("delimiter, notations", [(",", POINT_NOTATIONS), (";", COMMA_NOTATIONS)])
def test_suggestions_have_their_columns_notation(api, delimiter, notations):
    clean = [["town", *(f"field_{letter}" for letter in "abcdefghi"[:len(notations)]), "price"]] + [
        [TOWNS[row % 12], *(notation(row % 12) for notation in notations), str(row * 37 % 601)]
        for row in range(600)]
    dirty = [list(row) for row in clean]
    for column in range(1, len(notations) + 1):
        for row in (41 * column, 41 * column + 7):
            dirty[row][column] = clean[row + 5][column]
    path = run_table(api, encode_rows(dirty, delimiter))
    assert read_rows(api.get(f"{path}/corrected")) == clean


UNCHANGED_TEXTS = ["-5", "-1.5e-3", "-$1,200.50", "-3.5 m/s", "-4 °C", "+33 6 12 34 56 78",
                   "+1 (555) 010-0199", "-", "48.1;-3.2", " a, b ", 'a,"b"\r\nc', "a=b", "", "NA"]
ESCAPED_TEXTS = {text: "'" + text for text in [
    "=1+1", "@SUM(A1)", "+1+1", "-2+3", "-A1", "+SUM(1)", "-1-A1", "+1-cmd|' /C calc'!A0", "\tx,",
    "- item"]} | {" =x,": " '=x,", "a;=x": "a;'=x", "a;-": "a;'-", "a;+5-": "a;'+5-",
                 "a\n+x": "a\n'+x"}


def test_formulas_are_escaped_and_other_text_reads_back_as_sent(api):
    texts = [*UNCHANGED_TEXTS, *ESCAPED_TEXTS]
    rows = [["=note", "x", "y"], *([text, str(row * row), str(-row % 5 - 2.5)]
                                  for row, text in enumerate(texts))]
    path = run_table(api, encode_rows(rows), ignore_columns="=note", delimiter=",")
    expected = [["'=note", "x", "y"], *([ESCAPED_TEXTS.get(text, text), x, y]
                                       for text, x, y in rows[1:])]
    assert read_rows(api.get(f"{path}/corrected", min_probability=1)) == expected
    assert [line[-3:] for line in read_rows(
        api.get(f"{path}/scores", values="all", format="csv"))] == expected


def test_corrected_file_quotes_only_what_could_be_split_or_evaluated(api):
    lines = ["a,Ale (dark)", "b,Hop! Hop|Hop", "c,one; two", "d,Ale - dark", 'e,"one, two"',
             'f,"one =two"', '-5,"SUM(A1)"', "g,SUM(A1)", 'h;-5,"cmd|x!A0"', "i-5,SUM(A1)"]
    body = "code,name (full),x,y\n" + "".join(
        f"{line},{row * row},{-row % 5}\n" for row, line in enumerate(lines))
    path = run_table(api, body, ignore_columns="code", delimiter=",")
    assert api.get(f"{path}/corrected", min_probability=1).text == body


@pytest.mark.parametrize("missing", ["keep", "drop", "mean"])
def test_rows_without_a_score_and_imputed_cells_stay_as_sent(api, missing):
    records = plant_errors(CLEAN[:50], {(3, "weight"): "NA", (4, "weight"): ""})
    path = run_table(api, encode_csv(records), missing=missing)
    assert read_csv(api.get(f"{path}/corrected")) == records


def test_row_longer_than_a_chunk_is_written_whole(api):
    rows = [[f"note_{column}" for column in range(30)] + ["x", "y"]] + [
        [f"{row} {column}" + " text" * 200 for column in range(30)] + [str(row**2), str(row % 3)]
        for row in range(8)]
    path = run_table(api, encode_rows(rows))
    assert read_rows(api.get(f"{path}/corrected")) == rows
    assert api.get(f"{path}/scores", values="all").json["rows"][7]["values"][:30] == rows[8][:30]


def test_embedding_column_is_written_as_a_list(api):
    records = [{"title": f"film {row}", "vector": vector}
               for row, vector in enumerate(make_subspace_matrix(30, 8, 1).round(3).tolist())]
    lines = read_csv(api.get(f"{run_table(api, json.dumps(records))}/corrected"))
    assert [{**line, "vector": json.loads(line["vector"])} for line in lines] == records


# Other jobs

@pytest.mark.parametrize("shape, noun", [((40, 36), "a matrix"), ((40, 6, 6), "images")])
def test_matrix_and_images_have_no_cells_to_correct(api, shape, noun):
    path = run_table(api, make_subspace_matrix(40, 36, 1).reshape(shape))
    assert api.get(f"{path}/cells", kind="range").json == {"total": 0, "cells": []}
    api.get(f"{path}/corrected").expect_problem(400, noun)
    row, = api.get(f"{path}/scores", explain=True, values="all", limit=1).json["rows"]
    assert (row["cell_errors"], len(row["values"])) == ([], 36)


def test_cells_of_another_owner_are_not_found(start_server):
    keys = {name: f"the-long-enough-key-of-{name}" for name in ("ann", "bob")}
    api = start_server(api_keys=",".join(f"{name}:{key}" for name, key in keys.items())).api
    ann, bob = (Client(api.port, {"Authorization": f"Bearer {key}"}) for key in keys.values())
    path = run_table(ann, encode_csv(CLEAN[:30]))
    for route in ("cells", "corrected"):
        ann.get(f"{path}/{route}").expect_status(200)
        bob.get(f"{path}/{route}").expect_status(404)


def test_released_table_works_with_the_columns_that_it_has(request, store, new_server):
    job = load_recording("0.2.0", store)["jobs"]["typed"]
    with restore_store(request, "0.2.0", store, new_server) as server:
        api = server.api
        schema = api.get(f"/v1/datasets/{job['dataset']}").json["schema"]
        assert get_cells(api, f"/v1/jobs/{job['id']}") == []
        stored = read_csv(api.get(f"/v1/jobs/{job['id']}/corrected"))
        assert list(stored[0]) == [column["name"] for column in schema
                                   if column["role"] != "ignored"]
        path = f"/v1/jobs/{api.wait_for_job(api.submit_job(job['dataset'])['id'])['id']}"
        cells = index_cells(get_cells(api, path))
        assert {row for row, _ in cells} >= {20, 40}
        assert read_csv(api.get(f"{path}/corrected")) == plant_errors(stored, {
            cell: reported["suggested"] for cell, reported in cells.items()
            if reported["suggested"] and not reported["alternatives"]})
