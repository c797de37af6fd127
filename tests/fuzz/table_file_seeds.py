"""Seeds for fuzz_columnar and fuzz_workbook."""

import datetime
import decimal
import pathlib
import sys

import pandas as pd
import pyarrow as pa

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))

from support.columnar import encode_arrow, encode_parquet
from support.images import encode_image, make_image

WORKBOOK_PARTS = [
    '<w><workbookPr date1904="1"/><sheet name="a" state="hidden" r:id="3"/><sheet r:id="1"/></w>',
    """<r><Relationship Id="1" Target="/xl/worksheets/sheet1.xml"/>
    <Relationship Type="/styles" Target="styles.xml"/>
    <Relationship Type="/sharedStrings" Target="sharedStrings.xml"/></r>""",
    """<s><numFmt numFmtId="164" formatCode='[Red]"at" h:mm'/>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></s>""",
    '<s><si><t>x_x000D_</t></si><si><t>a,"</t><t>b</t><rPh><t>c</t></rPh></si></s>',
    """<s><row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><t>day</t></is></c></row>
    <row><c r="B3"><v>77.219999999999999</v></c><c s="1"><v>45292</v></c></row>
    <row><c r="B4"><v>1e300</v></c><c s="2"><v>0.5</v></c><c t="s"><v>1</v></c></row>
    <row><c r="B5" t="e"><v>#N/A</v></c><c s="1"><v>9.25</v></c></row>
    <row><c r="B7"><v>-3</v></c><c t="b"><v>1</v></c></row><mergeCell ref="D4:E9"/>
    <extLst><v>1</v></extLst><tablePart/></s>""",
    '<Relationship Type="/table" Target="../table.xml"/>',
    '<table ref="B2:D7" totalsRowCount="1"/>',
]


def generate_workbook_inputs():
    yield "\0".join(WORKBOOK_PARTS).encode()


def generate_columnar_bodies():
    times = [datetime.datetime(2024, 1, 2, hour) for hour in range(4)]
    tables = [
        {"a": [1, None, 2**60, -4], "b": pa.array([0.5, 1e-9, 3, None], pa.float32()),
         "c": [True, False, None, True], "d": pa.array(["x", "y", "x", "NA"]).dictionary_encode()},
        {"a": times, "b": pa.array(times, pa.timestamp("ns", "UTC")), "c": [0.1, 2, -0.0, 1e300],
         "d": [b"a", b"\xff", None, b""], "e": [time - times[0] for time in times]},
        {"id": list("abcd"), "v": [None, [1.0, None], [3, 4], [5, 6]], "n": pa.nulls(4)},
        {"a": [time.date() for time in times], "b": [decimal.Decimal("1.25"), None] * 2},
        {"image": [{"bytes": encode_image(make_image(i, 4, 4)), "path": None} for i in range(3)],
         "label": [0, 1, -1]},
        pd.DataFrame({"a": [1.5, 2, 7]}, pd.RangeIndex(5, 8, name="id")),
    ]
    for table in tables:
        yield encode_arrow(table, pa.ipc.new_stream, batch_rows=3)
        yield encode_parquet(table, compression="none", write_statistics=False)
    yield encode_arrow(tables[0], compression="zstd")
