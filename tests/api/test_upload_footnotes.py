"""Footnotes, totals and blank lines in a CSV file or a sheet."""

import pytest
from openpyxl.worksheet.table import Table

from support.columnar import create_workbook, encode_workbook
from support.uploads import assert_dataset_equals

TABLE = "state,a,b\nVictoria,1,5\nQueensland,4,2\nTasmania,2,2\n"
SENTENCE = "The counts of 2020 are only estimates"
RECORDS = [["name", "job", "age", "height", "joined"], ["Ann", "cook", 31, 1.6, "2020-01-05"],
           ["Bo", "cook", 47, 1.8, "2021-07-09"], ["Cy", "pilot", 28, 1.7, "2019-03-02"]]
NOTES = [[None, "checked by"], [None, None, "the", "office"]]


def encode_sheet(rows, **table):
    book = create_workbook(One=rows)
    if table:
        book["One"].add_table(Table(displayName="People", **table))
    return encode_workbook(book)


def encode_saved_csv(rows):
    """Returns the CSV file that a spreadsheet program saves."""
    width = max(map(len, rows))
    return "".join(",".join(str(value or "") for value in [*row, *[None] * (width - len(row))])
                   + "\r\n" for row in rows)


def count_lines(api, body, **options):
    dataset = api.upload_dataset(body, **options)
    return dataset["rows"], dataset["skipped_lines"]


@pytest.mark.parametrize("ending, skipped_count", [
    ("Source: the census,,\n", 1),
    (f",,\n{SENTENCE},,\n,and may change,\n,,\n", 2),
    ("Total,7,9\n\n* rounded,,\n", 2),
    (",,\n,,\nTotal,7,9\n", 1),
    ("Total,7,9\n,,\nLegend,,\n* rounded,,\n", 3),
    (",,\nLegend,,\n* rounded,,\n", 2),
    ("New South Wales,,\n", 0),
    ("Source: the census,,\nCanberra,3,1\n", 0),
    (f"{SENTENCE},,\n" * 50, 0),
], ids=["source", "several", "below total", "spaced total", "heading below total",
        "heading below blank", "name", "above row", "too many"])
def test_footnotes_are_skipped_and_counted(api, ending, skipped_count):
    dataset = api.upload_dataset(TABLE + ending)
    assert (dataset["rows"], dataset["skipped_lines"]) == (
        3 if skipped_count else 3 + ending.count("\n"), skipped_count)


def test_footnote_is_a_row_on_request_or_below_prose(api):
    body = f"{TABLE}{SENTENCE},,\n"
    assert api.upload_dataset(body, totals="keep")["rows"] == 4
    assert api.upload_dataset(body.replace("Victoria", "one two three four five six"))["rows"] == 4


def test_sheet_footnotes_are_skipped(api):
    rows = [[1, 5, 8], [4, 2, 3], [9, 7, 7]]
    book = create_workbook(One=[["a", "b", "c"], *rows, [], ["1 Provisional"], [None, "See above"]])
    book["One"].merge_cells("A6:C6")
    assert_dataset_equals(api, api.upload_dataset(encode_workbook(book)), rows, skipped_lines=2)


ENDINGS = {
    "scattered notes": (NOTES, 3, 2),
    "notes below blank": ([[], *NOTES], 3, 2),
    "indented sentence": ([[None, None, SENTENCE]], 3, 1),
    "record above notes": ([["Di"], *NOTES], 4, 2),
    "record above source": ([[None, "cook"], ["Source: staff"]], 4, 1),
    "sparse records": ([["Di", "cook"], ["Ed", None, "tbd"], ["Flo", None, "tbd"]], 6, 0),
    "invalid value": ([[None, None, "tbd"]], 4, 0),
    "notes above record": ([*NOTES, ["Di", None, 50]], 6, 0),
    "optional first cell": ([[None, "cook", 50, 1.9], *NOTES], 6, 0),
    "blank row": ([[], ["Di", "cook", 50]], 5, 0),
}


@pytest.mark.parametrize("encode", [encode_sheet, encode_saved_csv])
@pytest.mark.parametrize("ending, row_count, skipped_count", ENDINGS.values(), ids=ENDINGS)
def test_notes_are_told_from_records(api, encode, ending, row_count, skipped_count):
    assert count_lines(api, encode(RECORDS + ending)) == (row_count, skipped_count)


@pytest.mark.parametrize("ending, table, expected", [
    ([["Data"], *NOTES], {"ref": "A1:E4"}, (3, 3)),
    ([["Di"], *NOTES], {"ref": "A1:E5"}, (4, 2)),
    ([["Di"], ["Ed", "cook"]], {"ref": "A1:E4"}, (5, 0)),
    ([["Di"], *NOTES], {"ref": "A1:B4"}, (4, 2)),
    ([["Mean", None, 35]], {"ref": "A1:E5", "totalsRowCount": 1}, (3, 1)),
], ids=["notes", "last record", "appended records", "narrow table", "total"])
def test_table_object_marks_the_end_of_the_records(api, ending, table, expected):
    assert count_lines(api, encode_sheet(RECORDS + ending, **table)) == expected


@pytest.mark.parametrize("encode", [encode_sheet, encode_saved_csv])
def test_blank_line_that_may_be_a_record_is_counted(api, encode):
    assert count_lines(api, encode([["x"], [1], [], [], [7], [3]])) == (3, 2)
    assert count_lines(api, encode([*RECORDS[:2], [], *RECORDS[2:]]), missing="reject") == (3, 1)
