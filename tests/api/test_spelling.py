"""Valid names and codes that are one edit from a frequent one are not corrected."""

import itertools

import numpy as np
import pytest

from support.orders import encode_csv


def get_suggestions(api, values):
    """Returns the suggestion for each reported value, in a table of `values` and a number."""
    readings = np.random.default_rng(0).normal(50, 5, len(values)).round(2)
    body = encode_csv([{"name": value, "reading": reading}
                       for value, reading in zip(values, readings, strict=True)])
    job = api.wait_for_job(api.submit_job(api.upload_dataset(body)["id"])["id"])
    cells = api.get(f"/v1/jobs/{job['id']}/cells").expect_status(200).json["cells"]
    return {cell["value"]: cell["suggested"] for cell in cells}


def test_only_unpronounceable_names_are_reported_in_an_open_vocabulary(api):
    rng = np.random.default_rng(0)
    syllables = ["".join(pair) for pair in itertools.product("dklmnrst", "aeio")]
    vocabulary = ["".join(rng.choice(syllables, 3)).title() for _ in range(4000)]
    weights = 1 / np.arange(5, len(vocabulary) + 5)
    pairs = rng.choice(vocabulary, (3000, 2), p=weights / weights.sum())
    names = [" ".join(pair) for pair in pairs]
    misspelt = [f"{word[:2]}{word[3]}{word[2]}{word[4:]} {surname}"
                for word, surname in zip(vocabulary, ["Abe", "Bay", "Cox"], strict=False)]
    assert get_suggestions(api, [*names, *misspelt]) == dict.fromkeys(misspelt)


def test_rare_code_is_valid_among_many_short_codes(api):
    rng = np.random.default_rng(0)
    codes = sorted({"".join(rng.choice(list("ABCEGILMNORSTU"), 3)) for _ in range(200)})
    counts = rng.permutation(400 // np.arange(1, len(codes) + 1))
    values = [*np.repeat(codes, counts), *["BRA"] * 400, *["BAR"] * 11, *["RBA"] * 3]
    assert get_suggestions(api, values) == {}


def test_recurring_transposition_is_reported_among_few_short_codes(api):
    values = ["BRA", "USA", "GER"] * 400 + ["BAR"] * 2
    assert get_suggestions(api, values) == {"BAR": "BRA"}


def test_lone_code_near_a_frequent_one_is_not_replaced_in_a_clean_column(api):
    values = ["LAX", "BOS", "ORD"] * 3000 + ["LEX"]
    assert get_suggestions(api, values).get("LEX") is None


@pytest.mark.parametrize("typo_count, expected", [(1, None), (30, "Kalo College")])
def test_new_value_is_suggested_only_if_typing_errors_are_frequent(api, typo_count, expected):
    syllables = ["".join(pair) for pair in itertools.product("klmnrstv", "aoe")]
    names = [f"{first}{second} College".title()
             for first, second in itertools.product(syllables, repeat=2)]
    first_row = names.index("Kalo College")
    for row in range(first_row, first_row + typo_count):
        names[row] = names[row].replace("College", f"Col{chr(ord('a') + row % 26)}lege")
    assert get_suggestions(api, names)[names[first_row]] == expected


def test_misspelling_of_several_values_has_no_suggestion(api):
    values = ["stable", "staple", "returned"] * 200 + ["stale", "retruned"]
    assert get_suggestions(api, values) == {"stale": None, "retruned": "returned"}
