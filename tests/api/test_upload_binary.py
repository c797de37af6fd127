"""npy and raw uploads, gzip and multipart encodings, and unsupported formats."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import zipfile

import numpy as np
import pytest

from support.data import encode_npy
from support.uploads import assert_dataset_equals, encode_form

VALUES = np.random.default_rng(0).integers(0, 100, size=(5, 36))
DTYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16",
          "float32", "float64"]
CSV = "\n".join(",".join(map(str, row)) for row in VALUES).encode()


@pytest.mark.parametrize("dtype", DTYPES)
def test_all_dtypes_and_layouts_are_parsed(api, dtype):
    little, big = (np.dtype(dtype).newbyteorder(order) for order in "<>")
    for array in VALUES.astype(little), VALUES.astype(big), VALUES.astype(big, order="F"):
        assert_dataset_equals(api, api.upload_dataset(array), VALUES, dtype=dtype, format="npy")
    raw = api.upload_dataset(VALUES.astype(little).tobytes(), "application/octet-stream",
                             dtype=dtype, cols=36)
    assert_dataset_equals(api, raw, VALUES, dtype=dtype, format="raw")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_all_npy_versions_are_parsed(api, version):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, VALUES > 50, version=(version, 0))
    assert_dataset_equals(api, api.upload_dataset(buffer.getvalue()), VALUES > 50)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape, image", [
    ((4, 9), [4, 9, 1]), ((2, 6, 3), [2, 6, 3]), ((1, 6, 6), [6, 6, 1])])
def test_image_stack_is_parsed(api, shape, image, order):
    images = np.asarray(VALUES.reshape(5, *shape), order=order)
    assert_dataset_equals(api, api.upload_dataset(images), VALUES, image_shape=image)


@pytest.mark.parametrize("order", "CF")
def test_channels_first_is_transposed(api, order):
    images = np.asarray(VALUES.reshape(5, 3, 2, 6), order=order)
    assert_dataset_equals(api, api.upload_dataset(images),
                          images.transpose(0, 2, 3, 1).reshape(5, -1), image_shape=[2, 6, 3])


def test_nonzero_bool_byte_is_1(api):
    flags = np.array([[0, 255], [1, 0], [7, 0]], "u1").view(bool)
    assert_dataset_equals(api, api.upload_dataset(flags), [[0, 1], [1, 0], [1, 0]])


def test_only_narrow_matrix_has_schema(api):
    with_missing = VALUES.astype(float)
    with_missing[1, 2] = np.nan
    assert [column["missing"]
            for column in api.upload_dataset(with_missing)["schema"]][:4] == [0, 0, 1, 0]
    assert api.upload_dataset(np.ones((3, 257)))["schema"] is None
    api.try_upload(VALUES, column_types="0:category").expect_problem(400, "column_types", "CSV")


def test_image_shape_must_match_column_count(api):
    assert api.upload_dataset(CSV, image_shape="6x6")["image_shape"] == [6, 6, 1]
    api.try_upload(CSV, image_shape="5x7").expect_problem(400, "5x7", "36")


def test_unnamed_columns_are_selected_by_index(api):
    array = np.column_stack([VALUES, 2**62 + np.arange(5)])
    dataset = api.upload_dataset(array, id_column=36, ignore_columns="0,1")
    assert_dataset_equals(api, dataset, VALUES[:, 2:], array[:, 36], ignored_columns=["0", "1"])


@pytest.mark.parametrize("body, options, status, fragments", [
    (encode_npy(VALUES)[:-1], {}, 400, ["1440", "1439", "truncated"]),
    (encode_npy(VALUES)[:40], {}, 400, ["truncated"]),
    (encode_npy(VALUES) * 2, {}, 400, ["one array"]),
    (encode_npy(VALUES[0]), {}, 400, ["reshape(-1, 1)"]),
    (encode_npy(np.zeros((3, 0))), {}, 400, ["empty"]),
    (encode_npy(np.zeros((3, 1, 1, 1, 1))), {}, 400, ["reshape(len(array), -1)"]),
    (encode_npy(VALUES.astype(complex)), {}, 415, ["c16", "astype"]),
    (encode_npy(VALUES.astype(object)), {}, 415, ["astype"]),
    (encode_npy(np.zeros(3, "i1,f4")), {}, 415, ["structured_to_unstructured"]),
    (encode_npy(VALUES), {"dtype": "int64", "cols": 4}, 400, ["npy", "dtype"]),
    (encode_npy(VALUES), {"format": "raw", "dtype": "int64", "cols": 4}, 400, ["npy", "not raw"]),
    (CSV, {"format": "npy"}, 400, ["numpy.save"]),
    (VALUES.tobytes(), {}, 400, ["dtype=float32 and cols=128"]),
    (VALUES.tobytes(), {"dtype": "int64"}, 400, ["cols"]),
    (VALUES.tobytes(), {"dtype": "int64", "cols": 35}, 400, ["inside row 5"]),
    (b"", {}, 400, ["empty"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_parse_error_is_reported(api, body, options, status, fragments):
    api.try_upload(body, **options).expect_problem(status, *fragments)


@pytest.mark.parametrize("option, value", [
    ("format", "xls"), ("header", "maybe"), ("missing", "zero"), ("image_shape", "28"),
    ("dtype", "double"), ("cols", "0"), ("delimiter", "::"), ("decimal", "dot")])
def test_invalid_option_is_reported(api, option, value):
    api.try_upload(CSV, **{option: value}).expect_problem(400, option, value)


def test_format_option_overrides_content_type(api):
    api.try_upload(CSV, "application/xml").expect_problem(415, "application/xml", "text/csv")
    assert_dataset_equals(api, api.upload_dataset(CSV, "application/xml", format="csv"), VALUES)


def test_gzip_is_detected_with_or_without_content_encoding(api):
    joined = gzip.compress(CSV[:100]) + gzip.compress(CSV[100:])
    assert_dataset_equals(api, api.upload_dataset(joined, "text/csv", {"Content-Encoding": "gzip"}),
                          VALUES)
    assert_dataset_equals(api, api.upload_dataset(gzip.compress(encode_npy(VALUES))), VALUES)
    api.try_upload(joined[:-3]).expect_problem(400, "gzip", "truncated")
    api.try_upload(CSV, headers={"Content-Encoding": "gzip"}).expect_problem(400, "gzip")
    api.try_upload(CSV, headers={"Content-Encoding": "br"}).expect_problem(415, "br")


def test_form_supplies_name_and_options(api):
    dataset = api.upload_dataset(*encode_form(("größe.csv", CSV), ignore_columns="0", id_column=""))
    assert_dataset_equals(api, dataset, VALUES[:, 1:], name="größe.csv",
                          options={"ignore_columns": "0"})
    assert api.upload_dataset(*encode_form(("x.npy", encode_npy(VALUES))),
                              name="mine")["name"] == "mine"


@pytest.mark.parametrize("sent, name", [
    (r'a \"b\".csv', 'a "b".csv'), (r"a\\b.csv", r"a\b.csv"), (r"C:\x.csv", r"C:\x.csv")])
def test_filename_can_contain_quoted_pairs(api, sent, name):
    assert api.upload_dataset(*encode_form((sent, CSV), _charset_="UTF-8"))["name"] == name


def test_form_must_contain_one_complete_file(api):
    api.try_upload(*encode_form(("a.csv", CSV), ("b.csv", CSV))).expect_problem(
        400, "a.csv", "b.csv")
    api.try_upload(*encode_form(name="x")).expect_problem(400, "no file")
    api.try_upload(*encode_form(("a.csv", CSV), alpha="5")).expect_problem(400, "alpha", "query")
    body, content_type = encode_form(("a.csv", CSV))
    api.try_upload(body[:-12], content_type).expect_problem(400, "truncated")
    api.try_upload(body, "multipart/form-data").expect_problem(400, "boundary")


@pytest.mark.parametrize("flag, argument", [("--data-binary", "@x"), ("-F", "file=@x")])
@pytest.mark.parametrize("body", [CSV, encode_npy(VALUES), str(VALUES.tolist()).encode()],
                         ids=["csv", "npy", "json"])
def test_curl_upload_requires_no_content_type(server, tmp_path, flag, argument, body):
    (tmp_path / "x").write_bytes(body)
    command = ["curl", "-sS", "--noproxy", "*", flag, argument, f"{server.url}/v1/datasets"]
    dataset = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert_dataset_equals(server.api, dataset, VALUES)


@pytest.mark.parametrize("flag, argument, has_advice", [
    ("-d", "@x", True), ("--data-binary", "x", True), ("--data-binary", "@x", False)])
def test_curl_is_advised_if_it_sent_one_line(server, tmp_path, flag, argument, has_advice):
    (tmp_path / "x").write_text("a,b\n1,2\n")
    command = ["curl", "-sS", "--noproxy", "*", flag, argument, f"{server.url}/v1/datasets"]
    problem = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert ("--data-binary @file" in problem["detail"]) == has_advice


def make_zip_with_member(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as writer:
        writer.writestr(member, b"")
    return buffer.getvalue()


@pytest.mark.parametrize("body, fragments", [
    (make_zip_with_member("[Content_Types].xml"), ["Excel", "CSV"]),
    (make_zip_with_member("data.csv"), ["archive", "file of its own"]),
    (b"% weather\n\n@RELATION weather\n@attribute x real\n@data\n1\n2\n3\n", ["ARFF", "loadarff"]),
    (b"1 1:0.5 2:0.3\n0 1:0.1 2:0.7\n1 1:0.2 2:0.9\n", ["LIBSVM"]),
    (pickle.dumps(VALUES), ["pickle"]),
    (bz2.compress(CSV), ["bzip2"]),
    (lzma.compress(CSV), ["xz"]),
    (b"%%MatrixMarket matrix coordinate real general\n", ["Matrix Market", "mmread"]),
    (b"```csv\n" + CSV, ["fence"]),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_unsupported_format_error_suggests_conversion(api, body, fragments):
    api.try_upload(body).expect_problem(415, *fragments)
    api.try_upload(*encode_form(("x", body))).expect_problem(415, *fragments)
