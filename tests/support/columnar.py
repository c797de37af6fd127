"""Writes Parquet files, Arrow IPC files and workbooks."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def convert_to_table(data):
    return data if isinstance(data, pa.Table) else pa.table(data)


def encode_parquet(data, **options):
    """`data` is an Arrow table, a DataFrame or a dict of columns."""
    sink = io.BytesIO()
    pq.write_table(convert_to_table(data), sink, **options)
    return sink.getvalue()


def encode_arrow(data, create_writer=pa.ipc.new_file, batch_rows=None, **options):
    sink, table = io.BytesIO(), convert_to_table(data)
    with create_writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, batch_rows)
    return sink.getvalue()


def create_workbook(**sheets):
    """Each keyword is a sheet's name, with its list of rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def encode_workbook(book):
    sink = io.BytesIO()
    book.save(sink)
    return sink.getvalue()
