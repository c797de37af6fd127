"""Parquet and Arrow IPC uploads: tables, embeddings and sets of images."""

import datetime
import decimal
import functools
import gzip
import json
import shutil
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet.encryption as parquet_encryption
import pytest

from support.columnar import encode_arrow, encode_parquet
from support.images import encode_image, encode_zip, make_image
from support.orders import make_orders
from support.server import BINARY
from support.uploads import (
    assert_dataset_equals,
    assert_routes_agree,
    encode_form,
    get_schema,
    get_stored_rows,
    get_values_and_ids,
    run_upload,
)

encode_stream = functools.partial(encode_arrow, create_writer=pa.ipc.new_stream)
ENCODERS = {
    "parquet": encode_parquet,
    "row groups": functools.partial(encode_parquet, compression="zstd", row_group_size=7),
    "arrow": functools.partial(encode_arrow, compression="lz4", batch_rows=7),
    "stream": encode_stream,
}
each_encoder = pytest.mark.parametrize("encode", ENCODERS.values(), ids=ENCODERS)
VECTORS = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)


def make_frame(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(make_orders(rows))
    frame["day"] = pd.to_datetime(frame["day"])
    frame["city"] = frame["city"].astype("category")
    frame["packed"] = frame["day"] + pd.to_timedelta(rng.integers(0, 86400, rows), "s")
    frame["sent"] = frame["packed"].dt.tz_localize("UTC")
    frame["due"] = frame["day"].dt.date
    frame["slot"] = [datetime.time(hour) for hour in rng.integers(8, 18, rows)]
    frame["zip"] = rng.choice([10115, 20095, 80331], rows)
    frame["code"] = rng.choice(["007", "042", "12A", "NA", ""], rows)
    frame["gift"] = rng.random(rows) < 0.3
    frame["stock"] = pd.array(rng.integers(-50, 50, rows), "Int16")
    frame["ratio"] = rng.normal(size=rows) * 10.0 ** rng.integers(-7, 7, rows)
    frame["sensor"] = rng.normal(20, 3, rows).round(2).astype(np.float32)
    frame["noise"] = rng.normal(size=rows).astype(np.float32)
    frame["fee"] = [decimal.Decimal(int(cents)).scaleb(-2) for cents in rng.integers(1, 900, rows)]
    frame["kind"] = rng.choice(["cat", "cow"], rows)
    frame.loc[3, ["city", "day", "sent", "stock", "ratio", "sensor", "fee", "kind"]] = None
    frame.loc[4:6, "ratio"] = [np.inf, -0.0, 0.0]
    frame.loc[7, "total"] *= 100
    return frame


@pytest.fixture(scope="module")
def csv_result(api):
    return run_upload(api, make_frame().to_csv(index=False), label_column="kind")


@each_encoder
def test_table_gives_result_of_its_csv(api, csv_result, encode):
    assert run_upload(api, encode(make_frame()), label_column="kind") == csv_result


def test_fractions_of_seconds_keep_their_text_and_value(api):
    rng = np.random.default_rng(0)
    ticks = np.r_[-1, 999_999, rng.integers(-5 * 10**15, 5 * 10**15, 58)]
    frame = pd.DataFrame({"micro": ticks.astype("M8[us]"),
                          "milli": (ticks // 1000).astype("M8[ms]"),
                          "nano": (ticks * 1000 + 1).astype("M8[ns]"),
                          "far": (ticks + 10**17).astype("M8[us]"), "x": rng.normal(size=60)})
    frame["zoned"] = frame["micro"].dt.tz_localize("UTC")
    csv = frame.to_csv(index=False)
    result = run_upload(api, encode_parquet(frame))
    assert result == run_upload(api, csv)
    assert [row["micro"] for row in result[2]] == [line[:26] for line in csv.splitlines()[1:]]


INDICES = {
    "named": lambda frame: frame.set_index("order"),
    "filtered": lambda frame: frame[frame["quantity"] > 2].drop(columns="order"),
    "range": lambda frame: frame.iloc[:, 1:].set_axis(pd.RangeIndex(500, 580, 2, name="id")),
    "two levels": lambda frame: frame.set_index(["city", "order"]),
    "64 bits": lambda frame: frame.assign(order=2**62 + frame.index**2).set_index("order"),
}


@pytest.mark.parametrize("set_index", INDICES.values(), ids=INDICES)
def test_pandas_index_is_first_column(api, set_index):
    frame = set_index(pd.DataFrame(make_orders(40)))
    assert run_upload(api, frame.to_parquet()) == run_upload(api, frame.to_csv())


@pytest.mark.parametrize("encode", [encode_parquet, encode_arrow])
def test_other_types_keep_their_values(api, encode):
    keys = [uuid.UUID(int=2**100 + number) for number in range(3)]
    start = datetime.datetime(2024, 7, 1, 10, tzinfo=datetime.UTC)
    body = encode({
        "id": pa.array([key.bytes for key in keys], pa.uuid()),
        "at": pa.array([start] * 3, pa.timestamp("ms", "Europe/Berlin")),
        "fine": pa.array([1500, 2000, None], pa.timestamp("ms")),
        "wait": pa.array([1500, 60000, None], pa.duration("ms")),
        "half": np.array([0.5, 1, 2], np.float16),
        "view": pa.array(["a", "b", "[1, 2]"], pa.string_view()),
        "bytes": [b"a", b"b", None],
        "tags": [["a", 'b"\n'], None, []],
        "point": [{"x": 1.5, "at": start, "on": [True, None]}, {"x": -np.inf}, None],
        "boxes": [[[0.1, None], [np.nan]], [[]], None],
        "map": pa.array([{"k": 1}, {}, None], pa.map_(pa.string(), pa.int64())),
        "nothing": pa.nulls(3),
    })
    assert pd.DataFrame(run_upload(api, body)[2]).to_dict("list") == {
        "id": list(map(str, keys)),
        "at": ["2024-07-01 10:00:00+00:00"] * 3,
        "fine": ["1970-01-01 00:00:01.500", "1970-01-01 00:00:02.000", ""],
        "wait": ["1.5", "60.0", ""],
        "half": ["0.5", "1.0", "2.0"],
        "view": ["a", "b", "[1, 2]"],
        "bytes": ["a", "b", ""],
        "tags": [r'["a","b\"\u000a"]', "", "[]"],
        "point": ['{"x":1.5,"at":"2024-07-01 10:00:00.000000Z","on":[true,null]}',
                  '{"x":-Infinity,"at":null,"on":null}', ""],
        "boxes": ["[[0.1,null],[NaN]]", "[[]]", ""],
        "map": ['[{"key":"k","value":1}]', "[]", ""],
        "nothing": [""] * 3,
    }


@pytest.mark.parametrize("encode", [encode_parquet, encode_arrow])
def test_periods_give_result_of_their_csv(api, encode):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "2D", "h", "min", "s", "ms", "ns"]
    frame = pd.DataFrame({frequency: pd.period_range("1969-10-05", periods=30, freq=frequency)
                          for frequency in frequencies})
    frame.loc[3] = None
    frame["x"] = np.random.default_rng(0).normal(size=30)
    assert run_upload(api, encode(frame)) == run_upload(api, frame.to_csv(index=False))


def test_intervals_become_seconds(api):
    parts = [(0, 2, 1500), (1, 0, 0), (0, 0, 250)]  # months, days and milliseconds
    arrow_body = encode_arrow({"x": pa.array(
        [(months, days, millis * 10**6) for months, days, millis in parts],
        pa.month_day_nano_interval())})
    # pyarrow writes no INTERVAL. In Thrift, this adds converted_type 21 after the column's name.
    body = encode_parquet({"x": pa.array([np.array(row, "<u4").tobytes() for row in parts],
                                         pa.binary(12))}, store_schema=False)
    footer_size = int.from_bytes(body[-8:-4], "little") + 2
    parquet_body = (body[:-8].replace(b"\x18\x01x\x00", b"\x18\x01x\x25\x2a\x00", 1)
                    + footer_size.to_bytes(4, "little") + b"PAR1")
    for body in (arrow_body, parquet_body):
        assert_dataset_equals(api, api.upload_dataset(body), [[172_801.5], [2_592_000], [0.25]])


@pytest.mark.parametrize("entry_count", [3, 500], ids=["small", "large"])
def test_dictionary_of_views_gives_result_of_its_strings(api, entry_count):
    rng = np.random.default_rng(0)
    entries = pa.array([f"a long category name {index}" for index in range(entry_count)])
    indices = pa.array(rng.integers(0, 3, 60), pa.uint32(), np.arange(60) == 7)
    values = rng.normal(size=60)
    views = pa.DictionaryArray.from_arrays(indices, entries.cast(pa.string_view()))
    assert (run_upload(api, encode_arrow({"c": views, "x": values}, batch_rows=25))
            == run_upload(api, encode_arrow({"c": entries.take(indices), "x": values})))


def test_image_paths_may_be_dictionary_encoded(api):
    paths = ["a.png", "b.png", "c.png"]
    images = pa.StructArray.from_arrays(
        [[encode_image(make_image(row)) for row in range(3)], pa.array(paths).dictionary_encode()],
        ["bytes", "path"])
    rows = get_stored_rows(api, api.upload_dataset(encode_arrow({"image": images})))
    assert [row["id"] for row in rows] == paths


@pytest.mark.parametrize("value", [b"\xff", [1, 2], ["a" * 70_000], {"a": [b"\xff"]}],
                         ids=["bytes", "numbers", "long list", "nested bytes"])
def test_corrected_rejects_a_column_that_was_not_kept(api, value):
    body = encode_parquet({"x": [1, 4, 9], "y": [5, 2, 7], "extra": [None, value, None]})
    dataset = api.upload_dataset(body, ignore_columns="extra")
    job = api.wait_for_job(api.submit_job(dataset["id"])["id"])["id"]
    api.get(f"/v1/jobs/{job}/corrected").expect_problem(400, 'column "extra"')


def test_rows_keep_their_order_across_chunks_and_batches(api):
    rows = 70_000
    times = np.datetime64("2024-01-01", "s") + (np.arange(rows) // (rows - 1)).astype("m8[s]")
    body = encode_parquet({"id": np.arange(rows), "x": np.arange(rows) % 997 / 4, "at": times},
                          row_group_size=30_000)
    dataset = api.upload_dataset(body)
    reply = api.get(f"/v1/datasets/{dataset['id']}/rows", rows="0,32768,69999").json["rows"]
    assert [(row["id"], *row["values"]) for row in reply] == [
        ("0", 0, "2024-01-01T00:00:00"), ("32768", 32768 % 997 / 4, "2024-01-01T00:00:00"),
        ("69999", 69999 % 997 / 4, "2024-01-01T00:00:01")]


@pytest.mark.parametrize("encode", [
    functools.partial(encode_parquet, row_group_size=25_000),
    functools.partial(encode_arrow, batch_rows=25_000)], ids=["parquet", "arrow"])
def test_late_rows_revise_types_as_in_csv(api, encode):
    """The rows span three chunks, and the last ones require a second pass."""
    rng, rows = np.random.default_rng(0), 70_000
    frame = pd.DataFrame({
        "x": rng.normal(size=rows).round(2),
        "zip": rng.integers(0, 3000, rows) * rng.choice([1, 1, 2**17, 2**30, -1], rows),
        "shop": pd.Categorical.from_codes(rng.integers(0, 900, rows),
                                          [f"shop {number}" for number in range(900)]),
        "size": np.where(np.arange(rows) < 9000, "7", rng.choice(["S", "M", "NA"], rows)),
        "mass": rng.choice(["1 kg", "25 kg"], rows),
        "count": rng.choice(["1", "2", "3"], rows),
        "late": np.where(np.arange(rows) < 40_000, np.nan, rng.integers(0, 9, rows)),
    })
    frame.loc[[60_001, 60_003], "mass"] = "heavy"
    frame.loc[[60_002, 69_999], "count"] = "many"
    results, sample = [], [32767, 32768, *range(60_000, 60_040), 69_999]
    for body in (encode(frame), frame.to_csv(index=False)):
        dataset = api.upload_dataset(body, id_column="zip")
        reply = api.get(f"/v1/datasets/{dataset['id']}/rows", rows=",".join(map(str, sample)))
        results.append((dataset["schema"], reply.json["rows"]))
    assert results[0] == results[1]
    assert [int(row["id"]) for row in results[0][1]] == frame["zip"][sample].tolist()
    assert get_schema(dataset)["size"]["type"] == "category"
    api.try_upload(encode(frame[["x", "mass"]]), missing="reject").expect_problem(
        400, "row 60001", "heavy")


@pytest.mark.parametrize("encode", [
    functools.partial(encode_parquet, data_page_version="1.0", row_group_size=3001),
    functools.partial(encode_parquet, data_page_version="2.0", use_dictionary=False),
    functools.partial(encode_arrow, batch_rows=8195)], ids=["row groups", "plain", "arrow"])
def test_nulls_keep_their_rows(api, encode):
    """The rows span two chunks. The second one starts within a byte of an Arrow batch's bitmap."""
    rng, rows = np.random.default_rng(0), 33_003
    values = rng.integers(0, 10**6, (rows, 4)).astype(float)
    values[rng.random((rows, 4)) < [0.001, 0.1, 0.5, 0.9]] = np.nan
    dataset = api.upload_dataset(encode({
        dtype: pa.array(column, from_pandas=True).cast(dtype)
        for dtype, column in zip(["int32", "int64", "float32", "float64"], values.T, strict=True)}))
    sample = [*range(0, rows, 199), *range(rows - 300, rows)]
    reply = api.get(f"/v1/datasets/{dataset['id']}/rows", rows=",".join(map(str, sample)))
    np.testing.assert_array_equal(
        np.array([row["values"] for row in reply.json["rows"]], float), values[sample])


def test_page_without_values_is_skipped(api):
    """Sets the first page's value count from 1 to 0, and the footer's counts from 7 to 6. Thrift
    stores twice each number."""
    body = encode_parquet({"x": np.arange(7) / 4}, data_page_version="1.0", use_dictionary=False,
                          data_page_size=1, write_batch_size=1)
    body = body.replace(b"\x2c\x15\x02", b"\x2c\x15\x00", 1).replace(b"\x16\x0e", b"\x16\x0c")
    assert_dataset_equals(api, api.upload_dataset(body), [[row / 4] for row in range(1, 7)])


def test_upload_reports_parse_time(api):
    reply = api.try_upload(encode_parquet(COLUMNS)).expect_status(201)
    assert float(reply.headers["Server-Timing"].removeprefix("parse;dur=")) >= 0


def test_new_rows_score_as_their_csv(api):
    frame = make_frame()
    job = api.run_job(frame.to_csv(index=False))["id"]
    rows = frame[:9].iloc[:, ::-1]
    replies = [api.post(f"/v1/jobs/{job}/score", body, explain="true").expect_status(200).json
               for body in (rows.to_csv(index=False), rows.to_parquet(), encode_arrow(rows))]
    assert replies[0] == replies[1] == replies[2]


def test_all_routes_give_result_of_csv(api):
    frame = make_frame()
    assert_routes_agree(api, frame.to_csv(index=False), frame.to_parquet(), encode_arrow(frame))


@pytest.mark.parametrize("encode, name", [(encode_parquet, "parquet"), (encode_arrow, "arrow")])
def test_file_may_be_in_gzip_or_in_form(api, encode, name):
    body = encode({"a": [1.5, 4, 2], "b": [7, 9, 3]})
    for arguments in ([gzip.compress(body)], encode_form(("x", body))):
        assert_dataset_equals(api, api.upload_dataset(*arguments), [[1.5, 7], [4, 9], [2, 3]],
                              format=name)


@each_encoder
@pytest.mark.parametrize("list_type", [pa.list_(pa.float32()), pa.list_(pa.float64(), 6)], ids=str)
def test_number_lists_are_embeddings(api, encode, list_type):
    ids, labels = [f"row {row}" for row in range(20)], ["cat", "cow", None, "cat"] * 5
    body = encode({"id": ids, "vector": pa.array(VECTORS.tolist(), list_type), "kind": labels})
    dataset = api.upload_dataset(body, label_column="kind")
    values, actual_ids = get_values_and_ids(api, dataset)
    np.testing.assert_array_equal(values.astype(np.float32), VECTORS)
    assert actual_ids == ids
    assert [row["label"] for row in get_stored_rows(api, dataset)] == labels


def test_late_rows_widen_embeddings(api):
    vectors = np.random.default_rng(0).integers(0, 200, (70_000, 2)).astype(float)
    vectors[[40_000, 60_000], 0] = 0.5, 0.1
    body = encode_parquet({"v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 2)})
    sample = [*range(0, 70_000, 2000), 69_999]
    reply = api.get(f"/v1/datasets/{api.upload_dataset(body)['id']}/rows",
                    rows=",".join(map(str, sample)))
    assert [row["values"] for row in reply.json["rows"]] == vectors[sample].tolist()


def test_null_in_embedding_is_missing(api):
    body = encode_parquet({"v": [None, [1, None], [3, 4], [5, 6], [7, 9]]})
    assert_dataset_equals(api, api.upload_dataset(body),
                          [[np.nan] * 2, [1, np.nan], [3, 4], [5, 6], [7, 9]])


def test_second_list_must_be_ignored(api):
    body = encode_parquet({"tokens": [[1], [2, 3], [4]], "v": [[1, 2], [3, 4], [5, 7]]})
    api.try_upload(body).expect_problem(400, '"tokens" and "v"')
    api.try_upload(body, ignore_columns="v").expect_problem(400, "row 1", "2 values")
    assert_dataset_equals(api, api.upload_dataset(body, ignore_columns="tokens"),
                          [[1, 2], [3, 4], [5, 7]])


@each_encoder
def test_image_column_gives_result_of_its_archive(api, encode):
    names = ["cat", "cow"]
    files = {f"{names[row % 2]}/{row}.png": encode_image(make_image(row)) for row in range(70)}
    files["cow/3.png"] = b""
    table = pa.table({
        "image": [{"bytes": content or None, "path": path} for path, content in files.items()],
        "label": [row % 2 for row in range(70)],
    }, metadata={"huggingface": json.dumps({"info": {"features": {"label": {"names": names}}}})})
    actual, expected = (api.get_scores(api.run_job(body)["id"])["rows"]
                        for body in (encode(table), encode_zip(files)))
    assert actual == expected
    assert actual[3]["issues"] == ["unreadable"]


def test_image_bytes_take_ids_and_labels_from_columns(api):
    body = encode_parquet({"file": [encode_image(make_image(row)) for row in range(3)],
                           "name": ["a", "b", "c"], "kind": [1.0, None, 2.0], "size": [1, 5, 3]})

    def get_ids_and_labels(**options):
        rows = get_stored_rows(api, api.upload_dataset(body, **options))
        return [(row["id"], row.get("label")) for row in rows]
    assert get_ids_and_labels() == [("0", None), ("1", None), ("2", None)]
    assert get_ids_and_labels(id_column="name", label_column="kind") == [
        ("a", "1"), ("b", None), ("c", "2")]
    api.try_upload(body, label_column="absent").expect_problem(400, "absent")
    assert "size" in get_schema(api.upload_dataset(body, ignore_columns="file"))


def corrupt_page(body):
    return body.replace(np.float64(0.25).tobytes(), np.float64(0.75).tobytes(), 1)


COLUMNS = {"x": [0.5, 0.25, 0.125, 4]}
INVALID_FILES = {
    "truncated parquet": (encode_parquet(COLUMNS)[:-1], "truncated"),
    "truncated arrow": (encode_arrow(COLUMNS)[:-9], "truncated"),
    "stream truncated between batches": (encode_stream(COLUMNS)[:-8], "Close its writer"),
    "checksum": (corrupt_page(encode_parquet(COLUMNS, compression="none",
                                             write_page_checksum=True)), "checksum"),
    "column name": (corrupt_page(encode_parquet(COLUMNS, compression="none",
                                                write_page_checksum=True)), 'column "x"'),
    "invalid text": (encode_arrow({"x": ["abc"] * 3}).replace(b"abc", b"a\xffc"), "UTF8"),
    "NUL": (encode_parquet({"x": ["a\0b"] * 3}), "NUL"),
    "range": (pd.DataFrame(COLUMNS, range(2**62, 2**62 + 4)).to_parquet(), "index=True"),
    "no rows": (encode_parquet({"x": pa.array([], pa.int8())}), "0 rows and 1 column."),
    "short list": (encode_parquet({"v": [[1, 2], [3], [4, 5]]}), "has 1 value,"),
}


@pytest.mark.parametrize("body, fragment", INVALID_FILES.values(), ids=INVALID_FILES)
def test_invalid_file_is_rejected(api, body, fragment):
    api.try_upload(body).expect_problem(400, fragment)


class IdentityKmsClient(parquet_encryption.KmsClient):
    def wrap_key(self, key_bytes, master_key_identifier):
        return key_bytes.hex()


@pytest.mark.parametrize("plaintext_footer, magic", [(False, b"PARE"), (True, b"PAR1")])
def test_encrypted_file_is_rejected(api, plaintext_footer, magic):
    factory = parquet_encryption.CryptoFactory(lambda _: IdentityKmsClient())
    body = encode_parquet(COLUMNS, encryption_properties=factory.file_encryption_properties(
        parquet_encryption.KmsConnectionConfig(),
        parquet_encryption.EncryptionConfiguration(
            "footer", column_keys={"data": ["x"]}, plaintext_footer=plaintext_footer)))
    assert body.startswith(magic)
    api.try_upload(body).expect_problem(415, "is encrypted")


def test_feather_v1_is_named(api):
    api.try_upload(b"FEA1" + bytes(40) + b"FEA1").expect_problem(415, "Feather V1", "V2")


def test_csv_may_start_with_encrypted_magic(api):
    assert api.upload_dataset("PARENT,x\nA,1\nB,2\nPARE,4\n")["rows"] == 3


@pytest.mark.parametrize("column", [[0.5, 0.25, 4], [[0.5], [0.25], [4]]], ids=["flat", "list"])
def test_alp_encoding_is_named(api, column):
    """In Thrift, a data page header has the field 0x15 with twice the value count, and then with
    twice the encoding: 0 is PLAIN, and 10 is ALP."""
    body = encode_parquet({"x": column}, use_dictionary=False, data_page_version="1.0")
    body = body.replace(b"\x2c\x15\x06\x15\x00", b"\x2c\x15\x06\x15\x14", 1)
    api.try_upload(body).expect_problem(415, "ALP", "PLAIN")


def test_limits_apply_to_unpacked_size(start_server):
    api = start_server(max_body_bytes=1 << 20, max_rows=300_000, max_columns=50).api
    zeros = {"x": np.zeros(250_000)}
    repeated = {"x": pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int8), ["a" * 60_000])}
    for body, limit in [(encode_parquet(zeros), "max_body_bytes"),
                        (encode_arrow(zeros, compression="zstd"), "max_body_bytes"),
                        (encode_parquet(repeated, store_schema=False), "max_body_bytes"),
                        (encode_arrow(repeated), "max_body_bytes"),
                        (encode_arrow({"x": pa.nulls(300_001)}), "max_rows"),
                        (encode_parquet({"x": [[1] * 51] * 3}), "max_columns")]:
        assert len(body) < 1 << 20
        api.try_upload(body).expect_problem(413, limit)
    assert api.upload_dataset(encode_parquet(COLUMNS))["rows"] == 4


def test_decoded_columns_count_against_memory_budget(start_server):
    api = start_server(memory_bytes=64 << 20).api
    texts = pa.DictionaryArray.from_arrays(np.zeros(4000, np.int8), ["a" * 60_000])
    api.try_upload(encode_arrow({"x": texts})).expect_problem(413, "memory_bytes")


def test_build_without_arrow_answers_415(start_server, tmp_path):
    api = start_server(binary=shutil.copy(BINARY, tmp_path)).api
    api.try_upload(encode_parquet(COLUMNS)).expect_problem(415, "scripts/bundle")


def test_images_take_splits_from_column(api):
    splits = ["train"] * 19 + ["test"]
    body = encode_parquet({"file": [encode_image(make_image(row % 19)) for row in range(20)],
                           "part": splits})
    dataset = api.upload_dataset(body, split_column="part")
    rows = api.get_scores(api.wait_for_job(api.submit_job(dataset["id"])["id"])["id"])["rows"]
    assert [row["split"] for row in rows] == splits
    assert [row["row"] for row in rows if row["leaked"]] == [19]
