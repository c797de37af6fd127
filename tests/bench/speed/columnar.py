"""Times the reading of Parquet against pyarrow, both from bytes in memory and on all cores.

The service reads a file into a new row-major matrix. It also infers types and roles, validates the
text, and indexes ids and codes. pyarrow's best case is a repeated read_table, which only decodes,
into memory that its allocator has retained. Two other forms show what the difference consists of.
"""

import statistics
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.service import start_service
from bench.speed.harness import MIB, time_call
from bench.speed.tables import make_orders
from support.columnar import encode_parquet

REPEATS = 5


def generate_tables(bench):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(bench.scale_rows(100_000), 384)).astype(np.float32)
    yield "embeddings", pa.table({
        "id": [f"row {row}" for row in range(len(vectors))],
        "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}), {}
    yield "50 columns of doubles", pa.table(
        {f"x{column}": rng.normal(size=bench.scale_rows(200_000)) for column in range(50)}), {}
    yield "20 mixed columns", pa.table(make_orders(bench.scale_rows(1_000_000))), {}
    rows = bench.scale_rows(1_000_000)
    yield "timestamps, strings and nulls, zstd, 20 row groups", pa.table({
        "time": rng.integers(16 * 10**14, 17 * 10**14, rows).astype("M8[us]"),
        "sensor": pa.array([f"sensor-{index}" for index in rng.integers(500, size=rows)]),
        **{f"x{column}": pa.array(rng.normal(size=rows), pa.float32(), rng.random(rows) < 0.1)
           for column in range(4)},
    }), {"compression": "zstd", "row_group_size": rows // 20}


def read_columns(body, **options):
    return pq.read_table(pa.BufferReader(body), **options)


def read_matrix(body, schema):
    """Reads the embedding, or else all columns as numbers, with dictionary indices for strings."""
    if "embedding" in schema.names:
        vectors = read_columns(body)["embedding"].combine_chunks()
        return vectors.flatten().to_numpy().reshape(len(vectors), -1)
    table = read_columns(body, read_dictionary=schema.names).combine_chunks()
    columns = [column.indices if pa.types.is_dictionary(column.type)
               else column if pa.types.is_floating(column.type) else column.cast(pa.int64())
               for column in table.to_batches()[0].columns]
    return pa.record_batch(columns, schema.names).to_tensor(null_to_nan=True, row_major=True)


def time_read_into_new_memory(body):
    pa.default_memory_pool().release_unused()
    return time_call(read_columns, body)


def time_upload(client, body):
    """Returns the seconds of parsing, and of the whole request."""
    start = time.perf_counter()
    dataset = client.post("/v1/datasets", body, "application/vnd.apache.parquet")
    seconds = time.perf_counter() - start
    parse_seconds = float(client.last_headers["Server-Timing"].removeprefix("parse;dur=")) / 1000
    client.send("DELETE", f"/v1/datasets/{dataset['id']}")
    time.sleep(min(seconds, 0.3))  # lets the service delete the blob
    return parse_seconds, seconds


def benchmark_parquet(bench):
    """Parquet read into a matrix, and the whole upload, against pyarrow"""
    for name, table, options in generate_tables(bench):
        body = encode_parquet(table, **options)
        with start_service() as client:
            runs = [(*time_upload(client, body), time_call(read_matrix, body, table.schema),
                     time_call(read_columns, body), time_read_into_new_memory(body))
                    for _ in range(1 + bench.scale_repeats(REPEATS))]
        parse, upload, matrix, columns, cold = map(statistics.median, zip(*runs[1:], strict=True))
        print(f"  {name}, {len(table):,} rows, {len(body) / MIB:.0f} MiB")
        bench.report_metric(f"  read: {parse:.3f} s, to pyarrow's read into a matrix",
                            parse / matrix, "times", max_value=1.5)
        bench.report_metric("  the same, to read_table alone", parse / columns, "times",
                            max_value=1.5)
        bench.report_metric("  the same, to read_table into new memory", parse / cold, "times")
        bench.report_metric(f"  received, read and stored: {upload:.3f} s, to read_table",
                            upload / columns, "times")
