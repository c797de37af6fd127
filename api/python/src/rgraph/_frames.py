"""Decodes the service's lists as DataFrames on the caller's index."""

import html
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from rgraph._transport import Document

# The fields whose type cannot be inferred from their values, which may all be null.
FIELD_TYPES: dict[str, Any] = {
    "row": "int64",
    "review": "boolean",
    **dict.fromkeys(["duplicate_of", "cluster", "rank"], "Int64"),
    **dict.fromkeys(["score", "walk_mass", "p_value", "label_score", "reviewed_score",
                     "probability"], "float64"),
    **dict.fromkeys(["id", "duplicate_of_id", "label", "suggested_label", "label_issue", "split",
                     "reason", "name", "value", "suggested", "kind"], "str"),
}
ROW_FIELDS = ["row", "id", "score", "outlier"]
CELL_FIELDS = ["row", "id", "column", "name", "value", "suggested", "kind", "probability",
               "alternatives", "reason"]
DISPLAYED_FIELDS = ["id", "score", "p_value", "outlier", "reason"]
DISPLAYED_ROWS = 10


def finish_frame(frame: pd.DataFrame, index: pd.Index | None) -> pd.DataFrame:
    for name, actual in frame.dtypes.items():
        if actual != (expected := FIELD_TYPES.get(str(name), actual)):
            frame[name] = frame[name].astype(expected)
    rows = frame["row"].to_numpy()
    frame.index = pd.Index(rows) if index is None else index.take(rows)
    return frame


def decode_records(records: list[Document], empty_fields: list[str],
                   index: pd.Index | None) -> pd.DataFrame:
    """A frame without `records` has the columns `empty_fields`."""
    return finish_frame(pd.DataFrame(records, columns=None if records else empty_fields), index)


def decode_csv(content: bytes, index: pd.Index | None) -> pd.DataFrame:
    text_fields = [name for name, dtype in FIELD_TYPES.items() if dtype == "str"] + ["issues"]
    options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(text_fields, pa.large_string()),
                                         null_values=[""], strings_can_be_null=True)
    table = pyarrow.csv.read_csv(pa.BufferReader(content), convert_options=options,
                                 parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True))
    frame = table.to_pandas()
    if "issues" in frame:
        frame["issues"] = frame["issues"].fillna("").str.split()
    return finish_frame(frame, index)


def render_html(lines: list[str], rows: pd.DataFrame) -> str:
    """Returns paragraphs and a table. All text is escaped, and is no formula to MathJax."""
    rows = rows[[name for name in DISPLAYED_FIELDS if name in rows]]
    with pd.option_context("display.max_colwidth", None):
        table = rows.to_html(border=0, na_rep="", float_format="{:.3g}".format)
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    return f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}{table}</div>'
