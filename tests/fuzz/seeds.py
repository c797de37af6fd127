"""Usage: seeds.py OUTPUT_DIRECTORY

Writes seed inputs for each fuzzer: a line of options, then a body.
"""

import gzip
import io
import itertools
import json
import pathlib
import sys

import numpy as np

from archive_seeds import generate_archive_inputs
from table_file_seeds import generate_columnar_bodies, generate_workbook_inputs

NAMES = ["id", "a", "b", "label"]
ROWS = [["x", 1.5, -2e-3, 0], ['"y"', 1234.5, 7, 1], ["é", 0.25, 300, 0],
        ["Total", 1236.25, 307, 1]]
OPTIONS = ["", "missing=drop", "missing=mean", "missing=reject",
           "id_column=1&ignore_columns=label,0",
           "label_column=0&column_types=1:category,2:date",
           "image_shape=1x3x1&name=n"]


TYPED = {
    "order_id": range(100, 124),
    "zip": ["02134", "10001", ""],
    "kind": ["open", " shut", "None", "TRUE", "3.0"],
    "day": ["2024-02-29T13:05:09.5+01:00", "13/02/24", "1.2.2024", "Mon, Feb 5th, 2024", "45000"],
    "time": ["9:30", "12:05 am", "2024-01"],
    "price": ["$1,234.50", "(5%)", "-€2", "unknown", "7", "unknown", "inf", "--"],
}


# Each is a column of its own, so that its notation is inferred and written back.
NOTATIONS = [
    ["72 kg", "1,049.8 kg", "-3 kg", "110 lbs"], ["$25.7M", "$900K", "-$1.5B", "$3 million"],
    ["3.5 m/s", "-4e2 m/s", ".5m/s"], ["1\u00a0234,5 €", "-0,25 €"], ["1 year", "2 years"],
    ["7:23 p.m.", "12:05 AM", "9 pm", "23:59:60"], ["13/02/24", "14/2/68", "31/12/69"],
    ["2024-03-11 10:51 EST", "2024-03-12 01:00 utc", "2024-07-01 12:00 Europe/Paris"],
    ["Friday, March 1, 2024 1:05 pm", "Mon, Feb 5th, 2024 11:00 am"],
    ["=1+1", "@A1", "a;=x", '" +SUM(1)"', "+1 (555) 010-0199", "-3.5 m/s;-A1", '"a\n-"'],
]


def make_typed_rows():
    columns = (itertools.cycle(map(str, cells)) for cells in TYPED.values())
    return list(itertools.islice(zip(*columns, strict=False), 24))


def generate_typed_bodies():
    for kept in slice(None), slice(2, 4), slice(5, 6):
        rows = [list(TYPED), *make_typed_rows()]
        yield "\n".join("\t".join(row[kept]) for row in rows).encode()
    for cells in NOTATIONS:
        lines = (f"{cell}\t{row * row}" for row, cell in enumerate(cells[:1] * 12 + cells * 2))
        yield "\n".join(["a\tb", *lines]).encode()


def generate_csv_bodies():
    preambles = ["", "Title\n\n", "# a b c d\n", "sep=;\n", ",0,1,2\n", "a,b,c\n",
                 "n,2020,2021,2022\n"]
    for preamble, delimiter, end in zip(preambles * 5, ",;\t |" * 7,
                                        itertools.cycle(["\n", "\r\n", "\r"])):
        rows = ([NAMES] if len(preamble) < 8 else []) + ROWS[:3 + (end == "\r")]
        text = end.join(delimiter.join(map(str, row)) for row in rows)
        yield (preamble + (text.replace(".", ",") if delimiter == ";" else text)).encode()
    yield b'b,a,key\nNA,"1,234.5",\n,true,"q""\n"\n$5,1e999,#N/A\n'
    yield b',3,1\n0,"[1, 2]",2\n,,\n1,3,4\n2,5,6\n,,\n'
    yield b"1,2,3\n" + b"7,0.5,4\n" * 20 + b"140,10,80\n"
    yield b'0,1\n0,1\n1:0.5,"(1, 2)"\n<2,"{3,4}"\n'
    yield b'"1" 5.5 3\n"2" 4 NA\n"3" 1 2\n"5" 0 0\n'
    yield b"0\n" + b"1\n" * 30 + b"0.123456789012345678901\n-70000\n" + b"x\n" * 40
    yield from generate_typed_bodies()
    yield "a;b\n1\u00a0234;\u22121.234\n3;4\n5;6\n".encode()


def generate_json_bodies():
    lists = [row[1:] for row in ROWS]
    records = [dict(zip(NAMES, row, strict=False)) for row in ROWS]
    vectors = [{"id": row[0], "v": row[1:], "tags": ["t"], "more": {"k": [1]}} for row in ROWS]
    missing_rows = [[1, None], [float("nan"), True], [float("inf"), "2"]]
    for items in (lists, records, vectors, missing_rows, [{"a": 1}] * 20 + [{"b": 2, "v": [1]}]):
        yield json.dumps(items, indent=1).encode()
        yield "\n".join(map(json.dumps, items)).encode()
        yield json.dumps({"data": items, "index": list(range(len(items)))}).encode()
    yield json.dumps({"columns": NAMES[1:], "data": lists, "ids": list("wxyz")}).encode()
    yield json.dumps([dict(zip(TYPED, row, strict=False)) for row in make_typed_rows()]).encode()
    yield json.dumps({"data": make_typed_rows()[:5], "labels": ["a", 1, None, True, "a"]}).encode()
    yield b'{"a": {"0": 1}, "schema": {}}'


def generate_npy_bodies():
    kinds = ["?", "u1", ">i2", "<u4", ">i8", "u8", "<f2", ">f4", "<f8", "c8", "i1,i1"]
    for kind, shape, order in zip(kinds * 4, [(4, 3), (3, 1, 3), (3, 2, 1, 5), (2,)] * 11,
                                  itertools.cycle("CCF")):
        array = np.arange(np.prod(shape)).reshape(shape).astype(kind, order=order)
        if array.dtype.kind == "f":
            array.flat[1] = np.nan
        buffer = io.BytesIO()
        np.lib.format.write_array(buffer, array, version=(1 + len(shape) % 3, 0))
        yield buffer.getvalue()


def encode_form(file, **fields):
    parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    parts.append(('name="file"; filename="x.csv"\r\nContent-Type: text/csv; charset=utf-8', file))
    part = b"--B\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
    return b"".join(part % (header.encode(), body) for header, body in parts) + b"--B--\r\n"


def generate_form_bodies():
    text = "id,a\né,1\nb,2\nc,3\n"
    yield encode_form(text.encode(), missing="drop", header="true")
    yield encode_form(text.encode("utf-16"), charset="utf-16")
    yield encode_form(text.encode("cp1252"), charset="windows-1252")
    yield encode_form(gzip.compress(text.encode(), mtime=0) * 2)
    yield encode_form(gzip.compress(b"1\n" * 20000, mtime=0))
    yield encode_form(next(generate_npy_bodies()))
    yield encode_form(bytes(range(24)), dtype="float16", cols="2")


def prepend_options(bodies, *extra_options):
    return [options.encode() + b"\n" + body for body in bodies
            for options in OPTIONS + list(extra_options)]


def main():
    seeds = {
        "csv": prepend_options(generate_csv_bodies(),
                               "header=true&decimal=comma", "header=false&delimiter=;",
                               "date_order=month_first&totals=keep"),
        "json": [*prepend_options(generate_json_bodies()), b'{"labels": [0, 1, true, 0.0]}'],
        "npy": [*prepend_options(generate_npy_bodies()),
                b"dtype=float32&cols=2\n" + bytes(range(24))],
        "form": prepend_options(generate_form_bodies()),
        "archive": list(generate_archive_inputs()),
        "columnar": prepend_options(generate_columnar_bodies()),
        "workbook": list(generate_workbook_inputs()),
        "table": [bytes([section, 0, 0, 255, section + 1, 9, 0, 1]) for section in range(16)],
    }
    for parser, inputs in seeds.items():
        directory = pathlib.Path(sys.argv[1], parser)
        directory.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (directory / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
