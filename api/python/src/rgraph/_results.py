"""The results of a detection, and of scoring new rows."""

import io
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote

import pandas as pd
from tqdm.auto import tqdm

from rgraph import _frames
from rgraph._transport import Document, ServiceError, Transport, emit_warnings
from rgraph._upload import Data, post_data

POLL_SECONDS = 1
UNFINISHED_STATUSES = ("queued", "running")


def encode_cell(value: Any) -> str | float | None:
    """None withdraws a correction, and NaN makes the cell empty."""
    if value is not None and pd.isna(value):
        return ""
    return value if value is None or isinstance(value, float) else str(value)


def encode_outlier(key: Any, value: Any) -> bool | None:
    """None withdraws a review, as does NaN or NA, which stands for None in a Series."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if (pd.api.types.is_bool(value) or pd.api.types.is_number(value)) and value in (0, 1):
        return bool(value)
    raise TypeError(f"outliers[{key!r}] must be True, False, 1, 0 or None, not {value!r}")


class Job:
    """A job on the service. It stays there until delete(), or the end of a `with` block.

    Its DataFrames are on the index of the caller's data, or else on the rows' positions. The
    columns `row` and `duplicate_of` are always positions.
    """

    def __init__(self, transport: Transport, document: Document, index: pd.Index | None) -> None:
        self._transport, self._index = transport, index
        self._path = "jobs/" + quote(document["id"], safe="")
        self.id: str = document["id"]
        #: The job as the API describes it.
        self.document = document

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def delete(self) -> None:
        """Deletes the job and its data. `scores` and `cells` stay readable if they were read."""
        self._transport.delete(self._path)

    def wait(self, progress: bool | None = None) -> Self:
        """Waits for the job, and raises ServiceError unless it succeeded. By default there is a
        progress bar on a terminal and in a notebook."""
        if self.document["status"] in UNFINISHED_STATUSES:
            with tqdm(total=1.0, leave=False, disable=None if progress is None else not progress,
                      bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
                while self.document["status"] in UNFINISHED_STATUSES:
                    bar.set_description(self.document["progress"]["phase"], refresh=False)
                    bar.update(self.document["progress"]["fraction"] - bar.n)
                    bar.refresh()
                    self.document = self._transport.fetch("GET", self._path,
                                                          wait_seconds=POLL_SECONDS)
        if self.document["status"] != "succeeded":
            raise ServiceError(self.document.get("error") or {
                "status": 409, "type": "conflict", "detail": f"Job {self.id} was canceled."})
        emit_warnings(self.result)
        return self

    @property
    def result(self) -> Document:
        """The counts, `threshold`, `top` and `warnings`."""
        result: Document = self.document["result"]
        return result

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every row, in the input's order. Those to fix have a `reason`."""
        scores = self.get_scores()
        explained = self._fetch_rows(to_fix=True, explain=True)
        reasons = pd.Series([row["reason"] for row in explained],
                            [row["row"] for row in explained], dtype="str")
        scores["reason"] = reasons.reindex(pd.RangeIndex(len(scores))).array
        return scores

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The cells that are more likely wrong than right, the most probable first."""
        return self.get_cells()

    def _fetch_rows(self, **options: Any) -> list[Document]:
        reply = self._transport.fetch("GET", f"{self._path}/scores", options)
        rows: list[Document] = reply["rows"]
        return rows

    def get_scores(self, **options: Any) -> pd.DataFrame:
        """Takes the options of the route, as in (sort="score", limit=20, explain=True)."""
        if not options:
            # CSV decodes several times faster, but escapes some text with an apostrophe.
            content = self._transport.send("GET", f"{self._path}/scores", {"format": "csv"}).content
            if b"'" not in content:
                return _frames.decode_csv(content, self._index)
        return _frames.decode_records(self._fetch_rows(**options), _frames.ROW_FIELDS, self._index)

    def get_cells(self, **options: Any) -> pd.DataFrame:
        """Takes the options of the route, as in (column="price", min_probability=0.9)."""
        cells = self._transport.fetch("GET", f"{self._path}/cells", options)["cells"]
        return _frames.decode_records(cells, _frames.CELL_FIELDS, self._index)

    def get_corrected(self, min_probability: float | None = None, **arguments: Any) -> pd.DataFrame:
        """Returns the corrected table. `arguments` are for pandas.read_csv(), which parses it."""
        response = self._transport.send("GET", f"{self._path}/corrected",
                                        {"min_probability": min_probability})
        frame = pd.read_csv(io.BytesIO(response.content), skip_blank_lines=False, iterator=False,
                            chunksize=None, **arguments)
        return frame if self._index is None else frame.set_axis(self._index)

    def score(self, data: Data, **options: Any) -> pd.DataFrame:
        """Scores new rows against this job and its threshold. `options` are those of the route."""
        reply, index = post_data(self._transport, f"{self._path}/score", data, options)
        return _frames.decode_records(reply["rows"], _frames.ROW_FIELDS, index)

    def _find_row(self, key: Any) -> int:
        row = key if self._index is None else self._index.get_loc(key)
        if not pd.api.types.is_integer(row):
            raise KeyError(f"{key!r} does not identify exactly one row")
        return int(row)

    def review(self, outliers: "Mapping[Any, bool | None] | pd.Series[Any] | None" = None, *,
               labels: Mapping[Any, str | None] | None = None,
               cells: Mapping[Any, Mapping[str, Any]] | None = None) -> None:
        """Records, by index label, whether rows are outliers, their right labels, and the right
        values of their cells. None withdraws any of these."""
        changes: dict[int, Document] = {}
        for key, value in ({} if outliers is None else outliers).items():
            changes[self._find_row(key)] = {"outlier": encode_outlier(key, value)}
        for key, label in ({} if labels is None else labels).items():
            changes.setdefault(self._find_row(key), {})["label"] = encode_cell(label)
        for key, values in (cells or {}).items():
            changes.setdefault(self._find_row(key), {})["cells"] = {
                name: encode_cell(cell) for name, cell in values.items()}
        self._transport.send("PATCH", f"{self._path}/reviews", json={
            "reviews": [{"row": row, **change} for row, change in changes.items()]})
        for name in ("scores", "cells"):
            self.__dict__.pop(name, None)

    def get_reviews(self) -> pd.DataFrame:
        reviews = self._transport.fetch("GET", f"{self._path}/reviews")["reviews"]
        return _frames.decode_records(reviews, ["row", "outlier"], self._index)

    def _describe(self) -> str:
        if self.document["status"] != "succeeded":
            return f"Job {self.id}: {self.document['status']}"
        counts = ("rows", "outliers", "cell_errors", "wrong_labels", "duplicates", "leaked")
        return f"Job {self.id}: " + ", ".join(
            f"{name}={self.result[name]:,}" for name in counts
            if self.result.get(name) or name == "outliers")

    def __repr__(self) -> str:
        return f"<{self._describe()}>"

    def _repr_html_(self) -> str:
        top = self.document.get("result", {}).get("top", [])
        return _frames.render_html([self._describe()],
                                   _frames.decode_records(top, _frames.ROW_FIELDS, self._index))


class Batch:
    """New rows as a model scored them. The DataFrames are indexed as those of a Job."""

    def __init__(self, document: Document, index: pd.Index | None) -> None:
        rows = document.pop("rows")
        cells = [cell for row in rows for cell in row.pop("cell_errors", [])]
        #: The reply without its rows: `version`, `threshold`, `batch` and any `warnings`.
        self.document = document
        self.scores = _frames.decode_records(rows, _frames.ROW_FIELDS, index)
        self.cells = _frames.decode_records(cells, _frames.CELL_FIELDS, index)
        self.passed: bool = document["batch"]["passed"]
        #: Each has a `code`, a `message`, and the `column` and `name` that it is about.
        self.failures: list[Document] = document["batch"]["failures"]

    def _describe(self) -> str:
        batch = self.document["batch"]
        return (f"Batch {'passed' if self.passed else 'failed'}: rows={batch['rows']:,}, "
                f"flagged={batch['flagged']:,}, expected={batch['expected']:,.1f}")

    def __repr__(self) -> str:
        return f"<{self._describe()}>"

    def _repr_html_(self) -> str:
        return _frames.render_html(
            [self._describe(), *(failure["message"] for failure in self.failures)],
            self.scores.nlargest(_frames.DISPLAYED_ROWS, "score"))
