"""Encodes the caller's data as a request body that can be sent again on a retry."""

import contextlib
import io
import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa

from rgraph._transport import Document, ServiceError, Transport, emit_warnings

type FilePath = str | os.PathLike[str]
type Data = pd.DataFrame | pd.Series[Any] | npt.ArrayLike | FilePath | bytes

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class FileContent:
    path: Path
    size: int

    def __len__(self) -> int:
        return self.size

    def read_chunks(self) -> Iterator[bytes]:
        if self.size == 0:
            return
        with self.path.open("rb") as file:
            for offset in range(0, self.size, CHUNK_BYTES):
                size = min(CHUNK_BYTES, self.size - offset)
                chunk = file.read(size)
                if len(chunk) < size:
                    raise RuntimeError(f"{self.path} was truncated during its upload")
                yield chunk


@dataclass
class Upload:
    """A body that requests streams without copying it. `index` is the caller's, if it has one."""

    parts: list[bytes | memoryview | FileContent]
    options: dict[str, Any] = field(default_factory=dict)
    index: pd.Index | None = None

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[bytes | memoryview]:
        for part in self.parts:
            yield from part.read_chunks() if isinstance(part, FileContent) else [part]


def encode_column(column: "pd.Series[Any]") -> Any:
    """Sends mixed types as text, in which the service finds the invalid cells. Likewise periods
    and intervals, which only pandas can decode."""
    dtype = column.dtype
    value_dtype = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    if not isinstance(value_dtype, pd.PeriodDtype | pd.IntervalDtype):
        with contextlib.suppress(pa.ArrowException, OverflowError):
            return pa.array(column, from_pandas=True)
    return pa.array(column.astype(object).map(str).where(column.notna()), pa.large_string(),
                    from_pandas=True)


def encode_frame(frame: pd.DataFrame) -> Upload:
    table = pa.table([encode_column(column) for _, column in frame.items()],
                     names=[str(name) for name in frame.columns])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return Upload([memoryview(sink.getvalue()).cast("B")], index=frame.index)


def encode_frame_as_csv(frame: pd.DataFrame) -> Upload:
    options = {"header": True, "delimiter": "comma", "totals": "keep"}
    return Upload([frame.to_csv(index=False).encode()], options, frame.index)


def encode_array(array: npt.NDArray[Any]) -> Upload:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return Upload([header.getvalue(), array.reshape(-1).view(np.uint8).data])


def list_files(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Follows symbolic links but for cycles, and skips hidden files and directories."""
    ancestors |= {directory.resolve()}
    for path in sorted(directory.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in ancestors:
            yield from list_files(path, ancestors)


def encode_directory(directory: Path) -> list[bytes | memoryview | FileContent]:
    """Returns a tar archive with relative paths. A broken link is an empty file in it."""
    parts: list[bytes | memoryview | FileContent] = []
    padding = b""
    for path in list_files(directory):
        entry = tarfile.TarInfo(path.relative_to(directory).as_posix())
        entry.size = path.stat().st_size if path.is_file() else 0
        parts += [padding + entry.tobuf(tarfile.GNU_FORMAT, "utf-8"),
                  FileContent(path, entry.size)]
        padding = bytes(-entry.size % tarfile.BLOCKSIZE)
    if not parts:
        raise ValueError(f"The directory {directory} has no files")
    return [*parts, padding + bytes(2 * tarfile.BLOCKSIZE)]


def encode_path(path: Path) -> Upload:
    options = {"name": path.absolute().name.encode(errors="replace").decode()}
    if path.is_dir():
        return Upload(encode_directory(path), options)
    if not path.is_file():  # a pipe can be read only once
        return Upload([path.read_bytes()], options)
    path.open("rb").close()  # urllib3 would report a PermissionError as a lost connection
    return Upload([FileContent(path, path.stat().st_size)], options)


def normalize_data(data: Data) -> pd.DataFrame | npt.NDArray[Any] | Path | bytes:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser()
    if isinstance(data, bytes | pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame()
    if hasattr(data, "__arrow_c_stream__"):  # as Polars and pyarrow have
        return pd.DataFrame(pa.table(data).to_pandas())
    array = np.asarray(data)
    if array.ndim == 0:
        raise TypeError("data must be a DataFrame, a dense array, a path or bytes, got "
                        f"{type(data).__name__}")
    if array.dtype.kind in "biuf":
        return array
    return pd.DataFrame(data if isinstance(data, list) else array)


def encode_data(data: pd.DataFrame | npt.NDArray[Any] | Path | bytes) -> Upload:
    match data:
        case pd.DataFrame():
            return encode_frame(data)
        case Path():
            return encode_path(data)
        case bytes():
            return Upload([data])
        case _:
            return encode_array(data)


def post_data(transport: Transport, path: str, data: Data, options: Document,
              **arguments: Any) -> tuple[Document, pd.Index | None]:
    """Returns the reply, and the caller's index. `arguments` are those of Transport.send()."""
    def post_upload(upload: Upload) -> tuple[Document, pd.Index | None]:
        reply = transport.fetch("POST", path, upload.options | options, data=upload, **arguments)
        emit_warnings(reply)
        return reply, upload.index

    data = normalize_data(data)
    try:
        return post_upload(encode_data(data))
    except ServiceError as error:
        if error.type != "unsupported-format" or not isinstance(data, pd.DataFrame):
            raise
    return post_upload(encode_frame_as_csv(data))  # the service was built without Apache Arrow
