"""Excel workbook (.xlsx) uploads."""

import datetime
import io
import zipfile

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from support.columnar import create_workbook, encode_workbook
from support.images import encode_zip
from support.orders import COLUMNS, encode_csv, make_orders
from support.uploads import assert_dataset_equals, assert_routes_agree, encode_form, run_upload

SHEET_PATH = "xl/worksheets/sheet1.xml"
ROWS = [["a", "b"], [1, 5], [4, 2], [9, 7]]
HEADER_XML = '<row><c t="str"><v>a</v></c><c t="str"><v>b</v></c></row>'


def encode_raw_sheet(rows_xml, strings_xml="", styles_xml=""):
    """Returns a workbook with the parts that Excel writes, and with namespace prefixes."""
    return encode_zip({
        "xl/workbook.xml": '<workbook xmlns:r="r"><sheet name="One" r:id="1"/></workbook>',
        "xl/_rels/workbook.xml.rels": """<Relationships>
            <Relationship Id="1" Target="worksheets/sheet1.xml"/>
            <Relationship Id="2" Type="x/sharedStrings" Target="/xl/strings.xml"/>
            <Relationship Id="3" Type="x/styles" Target="styles.xml"/>
            </Relationships>""",
        "xl/styles.xml": f"<cellXfs>{styles_xml}</cellXfs>",
        "xl/strings.xml": f"<sst>{strings_xml}</sst>",
        SHEET_PATH: f'<x:sheetData xmlns:x="x">{rows_xml}</x:sheetData>'})


def replace_sheet(content):
    with zipfile.ZipFile(io.BytesIO(encode_workbook(create_workbook(One=ROWS)))) as archive:
        return encode_zip({name: archive.read(name) for name in archive.namelist()}
                          | {SHEET_PATH: content})


def test_sheet_gives_result_of_its_csv(api):
    orders = [{key: f"{value:g}" if isinstance(value, float) else value
               for key, value in order.items()} for order in make_orders(100)]
    rows = [[None, *(order | {"day": datetime.date.fromisoformat(order["day"])}).values()]
            for order in make_orders(100)]
    book = create_workbook(Orders=[[None, "Orders 2024"], [], [None, *COLUMNS], *rows[:50], [],
                                   *rows[50:], [], [None, "Total", None, None, 512]])
    book["Orders"].merge_cells("B1:H2")
    book["Orders"]["Z900"].number_format = "0.0"
    body = encode_workbook(book)
    csv = encode_csv([*orders[:50], dict.fromkeys(COLUMNS, ""), *orders[50:]])
    assert run_upload(api, body) == run_upload(api, csv)
    assert_routes_agree(api, csv, body)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904], ids=str)
def test_number_formats_decide_dates(api, epoch):
    cells = [(datetime.date(2024, 2, 29), "mm-dd-yy", "2024-02-29"),
             (datetime.date(1999, 12, 1), '[$-409]mmm" of "yyyy', "1999-12-01"),
             (datetime.datetime(2024, 1, 2, 3, 4, 5), "d/m/yy h:mm", "2024-01-02 03:04:05"),
             (datetime.datetime(2024, 1, 2, 12), "d/m/yy", "2024-01-02 12:00:00"),
             (datetime.time(19, 23), "h:mm AM/PM", "19:23:00"),
             (datetime.time(0, 1, 23, 400_000), "mm:ss.0", "00:01:23.400"),
             (datetime.datetime(2024, 1, 2, 3, 4, 5, 9000), "d/m/yy", "2024-01-02 03:04:05.009"),
             (0.5, "d/m/yy", "1904-01-01 12:00:00" if epoch == CALENDAR_MAC_1904 else "12:00:00"),
             (1.5, "[h]:mm", "1.5"), (12.5, '0.0" days";[Red]0.0\\m', "12.5"), (0.15, "0%", "0.15")]
    book = create_workbook(One=[[f"c{index}" for index in range(len(cells) + 1)],
                                *[[row * row, *(value for value, _, _ in cells)]
                                  for row in range(3)]])
    book.epoch = epoch
    for row in book["One"].iter_rows(min_row=2, min_col=2):
        for cell, (_, number_format, _) in zip(row, cells, strict=True):
            cell.number_format = number_format
    assert list(run_upload(api, encode_workbook(book))[2][0].values())[1:] == [
        text for _, _, text in cells]


def test_cells_keep_their_values(api):
    strings = """<si><t>x</t></si><si><r><t>no</t></r><r><t>te</t></r><rPh><t>guide</t></rPh></si>
                 <si><t>a, "b" &amp; c</t></si>"""
    rows = ['<c t="s"><v>0</v></c><c t="s"><v>1</v></c>',
            '<c><v>77.219999999999999</v></c><c t="s"><v>2</v></c>',
            '<c><f>A2*2</f><v>154.44</v></c><c t="str"><f>"o"&amp;"k"</f><v>ok</v></c>',
            '<c t="e"><f>1/0</f><v>#DIV/0!</v></c><c t="b"><v>1</v></c>',
            '<c><f>A2</f></c><c t="inlineStr"><is><t>line</t></is></c>',
            '<c><v>3</v></c><c t="inlineStr"><v>1.0</v><is><t>1.</t></is></c>',
            '<c><v>4</v></c><c t="str"><v>a_x0009_b _x005F_x000D_ _x0000_ _xD800_ _x12</v></c>',
            "<c><v>5</v></c>"]
    body = encode_raw_sheet("".join(f"<x:row>{row}</x:row>" for row in rows), strings)
    description, _, corrected = run_upload(api, body)
    assert [(row["x"], row["note"]) for row in corrected] == [
        ("77.22", 'a, "b" & c'), ("154.44", "ok"), ("#DIV/0!", "TRUE"), ("", "line"),
        ("3", "1."), ("4", "a\tb _x000D_ _x0000_ _xD800_ _x12"), ("5", "")]
    assert description["schema"][0].items() >= {"missing": 1, "invalid": 1}.items()


def test_booleans_are_not_invented(api):
    rows = "".join(f'<row><c><v>{index**2}</v></c><c t="b"><v>{text}</v></c></row>'
                   for index, text in enumerate(["1", "0", "True", "#REF!"]))
    corrected = run_upload(api, encode_raw_sheet(HEADER_XML + rows))[2]
    assert [row["b"] for row in corrected] == ["TRUE", "FALSE", "True", "#REF!"]


def test_extensions_are_skipped(api):
    styles = """<mc:AlternateContent><mc:Choice><xf/></mc:Choice><mc:Fallback><xf/></mc:Fallback>
                </mc:AlternateContent><xf numFmtId="14"/>"""
    rows = "".join(f"""<row><c s="1"><v>{45292 + value}</v></c>
                       <c><v>{value}</v><extLst><ext><e:v>99</e:v></ext></extLst></c></row>"""
                   for value in (1, 7, 3))
    corrected = run_upload(api, encode_raw_sheet(HEADER_XML + rows, styles_xml=styles))[2]
    assert [(row["a"], row["b"]) for row in corrected] == [
        ("2024-01-02", "1"), ("2024-01-08", "7"), ("2024-01-04", "3")]


@pytest.mark.parametrize("directory, name", [("", "workbook.xml"), ("xl/", "workbook2.xml"),
                                             ("xl\\", "workbook.xml")])
def test_relationships_locate_the_parts(api, directory, name):
    separator = directory[-1:] or "/"
    rows = "".join(f"<row><c><v>{value}</v></c></row>" for value in (1, 7, 3))
    body = encode_zip({
        directory + name: '<workbook><sheet name="One" id="1"/></workbook>',
        f"{directory}_rels{separator}{name}.rels":
            '<Relationships><Relationship Id="1" Target="./one.xml"/></Relationships>',
        f"{directory}one.xml": f"<sheetData>{rows}</sheetData>"})
    assert_dataset_equals(api, api.upload_dataset(body), [[1], [7], [3]], format="xlsx")


def test_texts_may_have_decimal_commas(api):
    def encode_sheet(number):
        return encode_workbook(create_workbook(One=[["a", "b"], ["1,5", number], ["2,25", 8],
                                                    ["4,5", 3]]))
    assert_dataset_equals(api, api.upload_dataset(encode_sheet(1)), [[1.5, 1], [2.25, 8], [4.5, 3]])
    api.try_upload(encode_sheet(1.125)).expect_problem(400, "decimal mark")
    assert_dataset_equals(api, api.upload_dataset(encode_sheet(1.125), decimal="comma"),
                          [[1.5, 1.125], [2.25, 8], [4.5, 3]])


def test_error_in_cover_sheet_suggests_another(api):
    body = encode_workbook(create_workbook(Notes=[["Year", 2024], ["Page", 1]], Data=ROWS))
    api.try_upload(body).expect_problem(400, '"Notes"', "sheet=")


def test_merged_range_fills_its_rows(api):
    book = create_workbook(One=[["region", "x"], ["north", 1], [None, 5], [], ["south", 3],
                                [None, 2]])
    book["One"].merge_cells("A2:A4")
    corrected = run_upload(api, encode_workbook(book))[2]
    assert [row["region"] for row in corrected] == ["north", "north", "", "south", ""]


def test_option_selects_sheet(api):
    book = create_workbook(Hidden=[], First=ROWS, Zweite=[ROWS[0], *ROWS[:0:-1]])
    book["Hidden"].sheet_state = "hidden"
    book.active = 2
    body = encode_workbook(book)
    assert_dataset_equals(api, api.upload_dataset(body), ROWS[1:], format="xlsx", sheet="First",
                          sheets=["First", "Zweite"])
    assert_dataset_equals(api, api.upload_dataset(body, sheet=2), ROWS[:0:-1])
    assert_dataset_equals(api, api.upload_dataset(*encode_form(("x", body), sheet="Zweite")),
                          ROWS[:0:-1])
    api.try_upload(body, sheet="Third").expect_problem(400, '"Hidden", "First", "Zweite"')
    api.try_upload(body, sheet="Hidden").expect_problem(400, "no values", "Hidden", "sheet=")


INVALID_FILES = {
    "truncated": (encode_workbook(create_workbook(One=ROWS))[:-30], "truncated"),
    "truncated sheet": (replace_sheet("<worksheet><row>"), SHEET_PATH),
    "entity": (replace_sheet('<!DOCTYPE w [<!ENTITY e "1">]><w>&e;</w>'), "DOCTYPE"),
    "deep nesting": (replace_sheet("<a>" * 200_000), "memory"),
    "string index": (encode_raw_sheet('<row><c t="s"><v>9</v></c></row>'), "shared string"),
    "address": (encode_raw_sheet('<row><c r="A0"><v>9</v></c></row>'), "address"),
}


@pytest.mark.parametrize("body, fragment", INVALID_FILES.values(), ids=INVALID_FILES)
def test_invalid_workbook_is_rejected(api, body, fragment):
    api.try_upload(body).expect_problem(400, fragment)


def test_limits_apply_to_unpacked_size(start_server):
    api = start_server(max_body_bytes=1 << 20).api
    for body in [replace_sheet(" " * (2 << 20)),
                 encode_raw_sheet('<row><c t="s"><v>0</v></c></row>' * 100,
                                  f"<si><t>{'a' * 30_000}</t></si>"),
                 encode_raw_sheet('<c r="A1"><v>1</v></c><c r="ZZ1000000"><v>1</v></c>')]:
        api.try_upload(body).expect_problem(413, "max_body_bytes")
