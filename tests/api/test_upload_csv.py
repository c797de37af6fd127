"""Every CSV dialect parses to the same values as the canonical file, or gives a specific error."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from support.uploads import assert_dataset_equals, get_stored_rows

VALUES = np.array([[1.5, 1250.25, 3], [1.75, 70.5, 4000], [-1.625, 80, 5], [0.1, 65.125, 6]])
NAMES, IDS = ["height", "weight", "count"], ["Zoë", "Bob", "Cy", "Di"]
FRAME = pd.DataFrame(VALUES, columns=NAMES, index=pd.Index(IDS, name="name"))
CLEAN = FRAME.to_csv()
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = FRAME.to_csv(sep=";", decimal=",")


def format_with_savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, VALUES, **options)
    return text.getvalue()


DIALECTS = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "excel in German": GERMAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs with decimal commas": FRAME.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": FRAME.to_csv(decimal=","),
    "spaces with decimal commas": FRAME.to_csv(sep=" ", decimal=","),
    "semicolons with points": FRAME.to_csv(sep=";"),
    "pipes": FRAME.to_csv(sep="|"),
    "aligned": FRAME.reset_index().to_string(index=False),
    "all quoted": FRAME.to_csv(quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Patients, spring\n\n" + CLEAN,
    "padded title": "Patients,,,\n,,,\n" + CLEAN,
    "export notes": "Rows,4\nBy,Ann\n\n" + CLEAN,
    "group names": ",size,size,other\n" + CLEAN,
    "comments": "# made on Monday morning\n" + CLEAN.replace("\nCy", "\n# checked\nCy") + "# end\n",
    "empty rows": CLEAN.replace("\nBob", "\n\n  \nBob") + ",,,\n\n",
    "delimiter at each line's end": CLEAN.replace("\n", ",\n"),
    "delimiter at each row's end": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "thousands commas": CLEAN.replace("1250.25", '"1,250.25"').replace("4000.0", '"4,000"'),
    "thousands points": GERMAN.replace("1250", "1.250").replace("4000,0", "4.000"),
    "thousands spaces": GERMAN.replace("1250", "1\u00a0250"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "totals": CLEAN + "Total,1.725,1465.875,4014\n",
    "totals, then a comment": CLEAN + "TOTAL:,,1465.875,\n,,,\n# end\n",
    "currency": CLEAN.replace("1250.25", '"$1,250.25"').replace("70.5", "$70.50"),
    "brackets": CLEAN.replace("-1.625", "(1.625)"),
    "minus behind": CLEAN.replace("-1.625", "1.625-"),
    "wide digits": CLEAN.replace("70.5", "\uff17\uff10\uff0e\uff15"),
    "units": f"{HEADER}\n-,m,kg,\n{BODY}",
    "exponents": FRAME.to_csv(float_format="%.17E"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_table(api, dialect):
    assert_dataset_equals(api, api.upload_dataset(DIALECTS[dialect]), VALUES, IDS,
                          columns=NAMES, id_column="name", ignored_columns=[], format="csv")


@pytest.mark.parametrize("body, names, ids", [
    (format_with_savetxt(), None, None),
    (format_with_savetxt(delimiter=","), None, None),
    (format_with_savetxt(header=" ".join(NAMES), footer="done"), NAMES, None),
    (format_with_savetxt(header=" ".join(NAMES), delimiter=","), NAMES, None),
    (format_with_savetxt(header=",".join(NAMES), delimiter=","), NAMES, None),
    (format_with_savetxt(header="400 450 500"), ["400", "450", "500"], None),
    (format_with_savetxt(header="a remark of five words"), None, None),
    ("A title\n" + format_with_savetxt(delimiter=","), None, None),
    (BODY, None, IDS),
    (pd.DataFrame(VALUES).to_csv(), ["0", "1", "2"], None),
    (pd.DataFrame(VALUES, columns=[9, 4, 7]).to_csv(), ["9", "4", "7"], None),
    (pd.DataFrame(VALUES).to_csv(index=False), ["0", "1", "2"], None),
    (pd.DataFrame(VALUES, index=FRAME.index).to_csv(), ["0", "1", "2"], IDS),
    (pd.read_csv(io.StringIO(FRAME.reset_index(drop=True).to_csv())).to_csv(), NAMES, None),
    (FRAME.set_axis(list("1234")).to_csv(quoting=csv.QUOTE_NONNUMERIC), NAMES, "1234"),
    (FRAME.set_axis(list("1279")).to_csv(header=False, quoting=csv.QUOTE_NONNUMERIC), None, "1279"),
    (FRAME.to_csv(header=False, index=False, quoting=csv.QUOTE_ALL), None, None),
    (FRAME.set_axis(list("1279")).to_csv(sep=" ", index_label=False,
                                         quoting=csv.QUOTE_NONNUMERIC), NAMES, "1279"),
], ids=lambda value: value[:20] if isinstance(value, str) else "")
def test_numpy_pandas_and_r_headers_and_indexes_are_parsed(api, body, names, ids):
    assert_dataset_equals(api, api.upload_dataset(body, "text/csv"), VALUES, ids, columns=names)


def test_header_option_disambiguates_numeric_first_line(api):
    body = "0,1\n2,3\n4,5\n6,7\n"
    assert_dataset_equals(api, api.upload_dataset(body, header=False), np.arange(8).reshape(4, 2),
                          columns=None)
    assert_dataset_equals(api, api.upload_dataset("9" + body, header=True),
                          np.arange(2, 8).reshape(3, 2), columns=["90", "1"])


@pytest.mark.parametrize("header, options, id_column, ids, features", [
    (",t,ID,k,x", {"id_column": "k"}, "k", "567", ["x"]),
    (",t,ID,k,x", {}, "ID", ["007", "8", "9007199254740993"], ["k", "x"]),
    (",t,n,k,x", {}, "t", "abc", ["n", "k", "x"]),
    (",t,n,k,x", {"ignore_columns": "t, 2"}, "", "234", ["k", "x"]),
])
def test_id_column_selection(api, header, options, id_column, ids, features):
    dataset = api.upload_dataset(f"{header}\n2,a,007,5,1\n3,b,8,6,2\n4,c,9007199254740993,7,3",
                                 **options)
    assert (dataset["id_column"], dataset["columns"]) == (id_column, features)
    assert sorted([id_column, *features, *dataset["ignored_columns"]]) == sorted(header.split(","))
    rows = api.get(f"/v1/datasets/{dataset['id']}/rows", rows="0,1,2").json["rows"]
    assert [row["id"] for row in rows] == list(ids)


@pytest.mark.parametrize("ids", [
    ["Sample 1", "Sample 22", "Sample 333"], ["#1", "# two", "#3"], ["a;1", "b;2", "c;3"],
    ['say "hi"', "one, two", "two\nlines"], ["sum", "total", "Total"], ["NA", "x", "y"],
    ["(0, 10]", "(10, 20]", "(20, 30]"], ["1.2.10", "1.2.11", "1.3.1"]])
def test_ids_do_not_affect_dialect_detection(api, ids):
    body = pd.DataFrame({"name": ids, "x": [5, 7, 3]}).to_csv(index=False)
    assert_dataset_equals(api, api.upload_dataset(body), [[5], [7], [3]], ids)


@pytest.mark.parametrize("other_id", ["#A{}", "A{}"])
def test_row_with_hash_id_and_invalid_cell_is_not_comment(api, other_id):
    body = "order,x\n" + "".join(f"{other_id.format(row)},{row}.5\n" for row in range(9))
    dataset = api.upload_dataset(body + "# a comment\n#A49,twelve\n")
    last = get_stored_rows(api, dataset)[-1]
    assert (last["id"], last["values"], dataset["skipped_lines"]) == ("#A49", ["twelve"], 1)


@pytest.mark.parametrize("cells", [["red", "blue"], ["2024-01-31", "2024-02-01"]])
def test_hash_ids_without_numbers_are_rows(api, cells):
    body = "".join(f"#A{row},{cells[row % 2]}\n" for row in range(9))
    assert api.upload_dataset("order,x\n" + body)["rows"] == 9


def make_short_rows(row_count, full_rows):
    """Returns a CSV whose other rows omit their last fields, and its values."""
    rows = [[row + 0.5, row % 7, row % 5, row % 3][:4 if row in full_rows else 2 + row % 2]
            for row in range(row_count)]
    body = "a,b,c,d\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    return body, [row + [np.nan] * (4 - len(row)) for row in rows]


@pytest.mark.parametrize("full_rows", [range(3), range(2, 198), [180, 181]], ids=str)
def test_rows_may_omit_last_empty_fields(api, full_rows):
    body, values = make_short_rows(200, full_rows)
    assert_dataset_equals(api, api.upload_dataset(body), values, columns=list("abcd"))
    api.try_upload(body + "200.5,3").expect_problem(400, "line 202", "truncated")
    api.try_upload(body + "Source: a survey\n").expect_problem(400, "line 202", "note")


def test_short_rows_are_padded_in_every_batch(api):
    body, _ = make_short_rows(100_000, range(60_000))
    assert [column["missing"] for column in api.upload_dataset(body)["schema"]] == [
        0, 0, 20_000, 40_000]


def test_header_that_starts_like_arrow_signature(api):
    assert api.upload_dataset("ARROW1,ARROW2\n1,5\n4,2\n9,7\n")["columns"] == ["ARROW1", "ARROW2"]
    api.try_upload(b"ARROW1\0\0\xff\xff\xff\xff\x10\0").expect_problem(400, "truncated")


@pytest.mark.parametrize("name", ["", "...1"])
def test_index_next_to_single_column_is_not_feature(api, name):
    body = f"{name},{'x' if name else 0}\n0,5\n1,7\n2,3\n"
    assert_dataset_equals(api, api.upload_dataset(body, missing="drop"), [[5], [7], [3]],
                          id_column=name)


@pytest.mark.parametrize("values", [
    [[1, 2], [2, 4], [3, 6], [4, 8], [10, 20]], [[1.5, 2]] * 10 + [[15, 20]]])
def test_unlabelled_sum_row_is_data(api, values):
    assert_dataset_equals(api, api.upload_dataset(pd.DataFrame(values).to_csv()), values)


def test_totals_line_is_counted_and_can_be_kept(api):
    body = CLEAN + "Total,1.725,1465.875,4014\n"
    assert api.upload_dataset(body)["skipped_lines"] == 1
    assert api.upload_dataset(body, totals="keep")["rows"] == 5
    assert api.upload_dataset("part,n\n" + "used,3\nfree,4\ntotal,7\n" * 3)["rows"] == 9


def test_last_record_named_total_is_data(api):
    body = "company,revenue,staff\nShell,310,90\nEni,95,33\nOMV,60,25\nBP,210,87\nTotal,218,102\n"
    assert api.upload_dataset(body)["rows"] == 5


@pytest.mark.parametrize("parameter, rows", [("present", 3), ("absent", 4)])
def test_media_type_header_parameter_is_honored(api, parameter, rows):
    for body in "0,1\n2,3\n4,5\n6,7\n", "9,1\n2,3\n4,5\n6,7\n":
        assert api.upload_dataset(body, f"text/csv; header={parameter}")["rows"] == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_text_table_is_parsed_with_and_without_header(api, delimiter):
    body = "car,on road\nboat,on water\ncar,on water\n".replace(",", delimiter) * 4
    with_header = api.upload_dataset(f"Vehicles\n\nkind{delimiter}place\n{body}car{delimiter}12\n")
    assert (with_header["rows"], with_header["columns"]) == (13, ["kind", "place"])
    without_header = api.upload_dataset(body)
    assert (without_header["rows"], without_header["cols"],
            without_header["columns"]) == (12, 2, None)


@pytest.mark.parametrize("titles", ["Sales,,,\n", ",Sales,,\n,[millions],,\n"])
def test_titles_directly_above_year_header_are_skipped(api, titles):
    dataset = api.upload_dataset(
        titles + "region,2019,2020,2021\nnorth,5,1,7\nsouth,2,8,3\neast,4,4,1\nwest,9,2,6\n")
    assert (dataset["rows"], dataset["skipped_lines"]) == (4, titles.count("\n"))
    assert dataset["columns"] == ["2019", "2020", "2021"]


@pytest.mark.parametrize("header, expected", [
    ("age,limit,,\n,low,middle,high\n", ["age", "low", "middle", "high"]),
    ("age,size,limit,\n,,low,high\n", ["age", "size", "limit", "high"]),
], ids=["from above", "from below"])
def test_header_of_two_lines_names_each_column(api, header, expected):
    body = header + "".join(f"{row * 7 % 31},{row % 5},{row % 7},{row % 11}\n" for row in range(40))
    assert api.upload_dataset(body)["columns"] == expected
    job = api.run_job(body, "text/csv")["id"]
    assert len(api.post(f"/v1/jobs/{job}/score", body).expect_status(200).json["rows"]) == 40


def test_preamble_above_year_header_is_skipped(api):
    preamble = '"Source","Survey",\n\n"Updated","2024-01-01",\n\n'
    dataset = api.upload_dataset(preamble + "land,code,1960,1961,\na,A,,1,\nb,B,2,3,\nc,C,4,5,\n")
    assert_dataset_equals(api, dataset, [[np.nan, 1], [2, 3], [4, 5]], "abc", skipped_lines=2)


def test_leading_rows_with_invalid_values_are_data(api):
    body = "a,unknown\nb,n.d.\nc,none yet\n" + "".join(f"r{row},{row}.5\n" for row in range(9))
    for text in f"name,x\n{body}", f"name,x\n{body}".replace("\n", "\n\n"):
        assert api.upload_dataset(text)["rows"] == 12


def test_empty_first_header_cell_marks_index(api):
    fragments = pd.DataFrame({"kind": ["car", "boat"] * 3, "place": ["road", "water"] * 3})
    assert api.upload_dataset(fragments.to_csv())["columns"] == ["kind", "place"]
    assert api.upload_dataset(
        fragments.set_axis([None, *"12345"]).to_csv(header=False))["rows"] == 6
    assert api.upload_dataset(",x\na,twelve\nb,1\nc,2\nd,4\n")["columns"] == ["x"]


@pytest.mark.parametrize("names", [["2019", "2020"], ["1990", "1995"], ["1/22/20", "1/23/20"],
                                   ["area", "2010"], ["true", "pred"]])
def test_years_or_dates_above_numbers_are_header(api, names):
    dataset = api.upload_dataset(f"land,{','.join(names)}\na,1,2\nb,3,4\nc,5,6\n")
    assert_dataset_equals(api, dataset, [[1, 2], [3, 4], [5, 6]], "abc", columns=names)


def test_column_type_is_inferred_from_all_cells(api):
    codes = [str(row) if row < 150 else f"c{row}" for row in range(400)]
    late = [None] * 399 + ["remark"]
    frame = pd.DataFrame({"code": codes, "x": np.arange(400) / 2, "note": late, "blank": None})
    assert_dataset_equals(api, api.upload_dataset(frame.to_csv(index=False)), frame[["x"]], codes,
                          ignored_columns=["note", "blank"])


def test_decimal_comma_is_detected_in_late_rows(api):
    body = "1;2\n" * 300 + "1.250;3\n4,5;6\n"
    assert_dataset_equals(api, api.upload_dataset(body), [[1, 2]] * 300 + [[1250, 3], [4.5, 6]])


def test_empty_row_keeps_its_index_unless_missing_is_reject(api):
    values = np.insert(VALUES, [0, 2, 2], np.nan, axis=0)
    body = pd.DataFrame(values, columns=NAMES).to_csv(index=False) + ",,\n\n,,\n"
    assert_dataset_equals(api, api.upload_dataset(body), values, dropped_rows=0)
    assert_dataset_equals(api, api.upload_dataset(body, missing="drop"), values, dropped_rows=3)
    assert_dataset_equals(api, api.upload_dataset(body, missing="reject"), VALUES)


def test_booleans_in_a_matrix_are_numbers(api):
    assert_dataset_equals(api, api.upload_dataset("True,2\nFALSE,3\ntrue,4"),
                          [[1, 2], [0, 3], [1, 4]])


@pytest.mark.parametrize("body, decimal, first", [
    ("1.234;1\n2;3\n4;5", "point", 1.234), ("1.234;1\n2;3\n4;5", "comma", 1234),
    ("1,234\t1\n2\t3\n4\t5", "point", 1234), ("1,234\t1\n2\t3\n4\t5", "comma", 1.234)])
def test_ambiguous_number_requires_decimal_option(api, body, decimal, first):
    api.try_upload(body).expect_problem(400, body[:5], "line 1", "decimal=")
    assert_dataset_equals(api, api.upload_dataset(body, decimal=decimal),
                          [[first, 1], [2, 3], [4, 5]])


def test_three_digit_groups_are_inferred_as_thousands(api):
    values = [[1000 + 37 * row] for row in range(40)] + [[987]]
    assert_dataset_equals(api, api.upload_dataset("n\n" + "".join(f'"{n:,}"\n' for n, in values)),
                          values)


def test_single_decimal_comma_column_requires_delimiter_option(api):
    body = "x\n1,5\n2,5\n3,5\n"
    api.try_upload(body).expect_problem(400, "delimiter=semicolon")
    assert_dataset_equals(api, api.upload_dataset(body, delimiter="semicolon"),
                          [[1.5], [2.5], [3.5]])


def test_unnamed_decimal_comma_column_requires_delimiter_option(api):
    body = "51,5\n49,07\n50\n48,25\n"
    api.try_upload(body).expect_problem(400, '"49,07" on line 2', "delimiter=semicolon")
    assert_dataset_equals(api, api.upload_dataset(body, delimiter="semicolon"),
                          [[51.5], [49.07], [50], [48.25]])
    assert api.upload_dataset(body.replace("50\n", ""), delimiter="comma")["cols"] == 2


def test_non_utf8_encoding_requires_charset(api):
    body = CLEAN.encode("cp1252")
    api.try_upload(body).expect_problem(400, "Line 2", "charset=")
    assert_dataset_equals(api, api.upload_dataset(body, charset="windows-1252"), VALUES, IDS)
    assert_dataset_equals(api, api.upload_dataset(body, "text/csv; charset=ISO-8859-1"), VALUES,
                          IDS)
    api.try_upload(body, charset="ascii").expect_problem(400, "charset")
    api.try_upload(body, charset="runes").expect_problem(400, "runes")


def test_utf16_requires_charset(api):
    body = FRAME.to_csv(sep="\t").encode("utf-16")
    api.try_upload(body, "text/csv").expect_problem(400, "charset=utf-16")
    api.try_upload(body[:-1], charset="utf-16").expect_problem(400, "charset")
    assert_dataset_equals(api, api.upload_dataset(body, charset="utf-16"), VALUES, IDS)


def test_multibyte_character_can_span_transcoding_chunks(api):
    ids = [f"{row}é" + "😀" * 999 for row in range(200)]
    body = "".join(f"{name},7\n" for name in ids).encode("gb18030")
    assert_dataset_equals(api, api.upload_dataset(body, charset="gb18030"), [[7]] * 200, ids)


@pytest.mark.parametrize("body, fragments", [
    (CLEAN.replace("70.5,", ""), ["row 1", "line 3", "4 columns"]),
    (CLEAN.replace("70.5", "70,5"), ["row 1", "line 3", "has 5"]),
    (CLEAN.replace("Bob,1.75", "#Bob"), ["row 1", "line 3", "has 3"]),
    (CLEAN[:-12], ["line 5", "truncated"]),
    (CLEAN.replace("Bob", '"Bob').replace("Cy", '"Cy'), ["line 3", "quote"]),
    ("data/patients.csv", ["no rows"]),
    ("1,2\n3,4,5\n6,7,8\n9,1,2\n", ["line 1", "has 2"]),
    ("a,b\n5,4,3\n6,7,8\n9,1,2\n", ["line 1", "has 2"]),
    ("a,b,c\n5,4\n6,7\n9,1\n", ["line 1", "No other line"]),
    ("a b c\n5 4 3\n6 7\n9 1\n8 2 2\n7 7 1\n", ["line 3", "has 2"]),
    ("1,x,3\n4,5,6\n7,8,9\n1,2,3\n", ["Line 1", "numbers and text", "header=true"]),
    ("0\n1.5\n2.5\n3.5\n", ["header=true"]),
    (".1,.2,.3,.4,.5,.6,.7,.8,.9\n" + "5,3,8,1,4,4,2,9,7\n" * 4, ["equal steps", "header=true"]),
    ("1,2,3\n" + "7,0,4\n" * 5, ["equal steps", "header=true"]),
    ("0,1\n1,0\n1,0\n0,1\n", ["counts from 0", "header=false"]),
    (pd.DataFrame({"v": VALUES.tolist()}).to_csv(), ['"v"', "Flatten"]),
    (FRAME.assign(count=[[0.125] * 30] * 4).to_csv(), ['"count"', "JSON Lines"]),
    ("a;b;c\n" + "1,5;2,5;0.5\n" * 3, ['"c"', "decimal mark"]),
    (HEADER, ["no rows"]),
    ("a,b\nx,y\nz,w\nu,v\n", ["No column", '"b" is free text']),
    ("a,b\n1,2\n3,4\n", ["2 rows", "at least 3"]),
    (CLEAN.replace("\n", ""), ["1 row"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_parse_error_reports_position(api, body, fragments):
    api.try_upload(body).expect_problem(400, *fragments)


def test_problem_locates_the_options_that_it_mentions(api):
    problem = api.try_upload(CLEAN, id_column="é label_column").json
    assert problem["parameters"] == [{"name": "id_column", "start": 0, "end": 9}]
    problem = api.try_upload("é,1,3\n4,5,6\n7,8,9\n1,2,3\n").json
    assert [(mention["value"], problem["detail"][mention["start"]:mention["end"]])
            for mention in problem["parameters"]] == [("true", "header=true"),
                                                      ("false", "header=false")]


def test_json_lines_are_rejected_as_csv(api):
    api.try_upload("[1,2,3]\n[4,5,6]\n[7,8,9]\n", "text/csv").expect_problem(400, "[1", "brackets")


@pytest.mark.parametrize("option", ["id_column", "ignore_columns"])
def test_unknown_column_error_lists_known_columns(api, option):
    api.try_upload(CLEAN, **{option: "wieght"}).expect_problem(400, option, "wieght", "weight")
