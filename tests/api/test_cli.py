"""The program rgraph gives the service's results, and behaves well in a shell."""

import contextlib
import csv
import json
import os
import pty
import re
import signal
import subprocess
import termios
from itertools import chain

import pytest

from support import ROOT
from support.client import TIMEOUT_SECONDS
from support.columnar import create_workbook, encode_workbook
from support.data import encode_npy, make_noise
from support.images import encode_image, encode_tar, make_image, make_labelled_files, write_files
from support.network import write_network
from support.orders import encode_csv, make_faulty_orders, make_orders
from support.server import BINARY, make_environment

PROGRAM = BINARY.with_name("rgraph")
ORDERS = encode_csv(make_faulty_orders())


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.csv").write_text(ORDERS)


def run_program(*arguments, stdin="", status=0, wrapper=()):
    result = subprocess.run([*wrapper, PROGRAM, *arguments], input=stdin, capture_output=True,
                            text=True, env=make_environment({}), timeout=TIMEOUT_SECONDS)
    assert result.returncode == status, result.stderr
    return result


def run_on_terminal(*arguments, interrupt_at=None):
    """Returns the exit status and the output. Sends SIGINT once that contains `interrupt_at`."""
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 72))
    environment = make_environment({}) | {"TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(["env", "--default-signal=INT", PROGRAM, *arguments], stdin=terminal,
                          stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        output = b""
        with contextlib.suppress(OSError):  # EIO once the program has exited
            while chunk := os.read(controller, 65536):
                output += chunk
                if interrupt_at and interrupt_at in output:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
    os.close(controller)
    return process.returncode, output.decode().replace("\r\n", "\n")


def test_detect_writes_same_bytes_as_service(api, tmp_path):
    job = "/v1/jobs/" + api.run_job(ORDERS)["id"]
    result = run_program("detect", "orders.csv", "--format", "json", "--corrected", "fixed.csv",
                         "--cells=cells.json")
    assert (result.stdout, result.stderr) == (api.get(f"{job}/scores").text, "")
    assert (tmp_path / "fixed.csv").read_bytes() == api.get(f"{job}/corrected").body
    assert (tmp_path / "cells.json").read_bytes() == api.get(f"{job}/cells").body


def test_options_and_standard_input_match_service(api, tmp_path):
    job = api.wait_for_job(api.post("/v1/detect", ORDERS, label_column="city", contamination=0.05,
                                    merge_duplicates=False).json["id"])["id"]
    run_program("detect", "--label-column", "city", "--contamination=0.05", "--merge-duplicates",
                "false", "--explain", "--values", "all", "--outliers-only", "--sort", "score",
                "--threads", "1", "-o", "out.csv", stdin=ORDERS)
    assert (tmp_path / "out.csv").read_bytes() == api.get(
        f"/v1/jobs/{job}/scores?explain&values=all&outliers_only&sort=score&format=csv").body


def test_help_lists_every_option_of_the_routes():
    document = json.loads((ROOT / "api/openapi.json").read_text())
    shared = document["components"]["parameters"]
    parameters = [shared[entry["$ref"].rpartition("/")[2]] if "$ref" in entry else entry
                  for path, method in [("/v1/detect", "post"), ("/v1/jobs/{id}/scores", "get")]
                  for entry in document["paths"][path][method]["parameters"]]
    expected = {entry["name"].replace("_", "-") for entry in parameters if entry["in"] == "query"}
    listed = set(re.findall(r"^  --(\S+)", run_program("--help").stdout, re.MULTILINE))
    assert "label-column" in expected
    assert expected - listed <= {"reviews-from", "unreviewed-only"}  # which need a store


def test_table_lists_rows_to_fix():
    summary, _, blank, header, *rows = run_program("detect", "orders.csv").stdout.splitlines()
    assert (summary, blank) == ("orders.csv: 2 outliers and 2 wrong cells in 300 rows", "")
    assert header.split() == ["row", "id", "score", "issue", "reason"]
    assert [row.split()[0] for row in rows] == ["7", "11"]
    assert rows[1][header.index("reason"):] == 'city is "Lyno", probably a misspelling of "Lyon"'


def test_summary_names_omitted_columns_values_and_lines():
    lines = [f"{18 + i},A,{'ERROR' if i % 9 == 0 else i * 7 % 13}" for i in range(60)]
    output = run_program("detect", stdin="\n".join(["# Survey", "age,wave,weight", *lines]))
    assert output.stdout.splitlines()[1:4] == [
        "Not scored: age (a counter), wave (constant)", 'Read as missing: weight ("ERROR")',
        "Skipped: 1 line (title, note, units, total or blank)"]


def test_table_truncates_long_id_and_describes_cell_of_row_without_score():
    lines = [f"{1950 + i},{i * 7 % 13}.5,{i * 5 % 11}.5" for i in range(60)]
    lines.insert(30, "A remark that " + "goes on and " * 10 + "ends,,")
    output = run_program("detect", "--id-column", "year", stdin="\n".join(["year,a,b", *lines]))
    row, = (line for line in output.stdout.splitlines() if line.startswith(" 30"))
    assert re.match(r' 30  \.\.\..{33}ends  +wrong cell  year is "A remark', row)


def test_sheet_is_named_if_workbook_has_several(tmp_path):
    rows = [["a", "b"], *([i * 7 % 13, i * 5 % 11] for i in range(30))]
    (tmp_path / "w.xlsx").write_bytes(encode_workbook(create_workbook(One=rows, Two=rows)))
    default, selected = (run_program("detect", "w.xlsx", *rest) for rest in ([], ["--sheet=1"]))
    assert default.stdout.startswith('w.xlsx, sheet "One": ') and 'only "One"' in default.stderr
    assert selected.stdout.startswith('w.xlsx, sheet "Two": ') and "--sheet" not in selected.stderr


def test_table_of_clean_data_lists_the_worst_rows():
    lines = run_program("detect", stdin=encode_csv(make_orders(100))).stdout.splitlines()
    assert (lines[0], len(lines)) == ("standard input: no outliers in 100 rows", 4 + 5)


@pytest.mark.parametrize("features", ["pixels", "embedding"])
def test_directory_matches_archive_on_service(start_server, tmp_path, features):
    files, network = make_labelled_files(), write_network(tmp_path / "tiny.onnx")
    write_files(tmp_path / "train", files | {"notes.txt": b"text", ".git/a/b.png": b"hidden"})
    (tmp_path / "train/nut/cycle").symlink_to("..")
    api = start_server(embedding_model=network).api
    job = api.run_job(encode_tar(files), features=features)["id"]
    options = ["train/", "--embedding-model", network]
    result = run_program("detect", *options, "--features", features, "--format=json", "--explain")
    assert result.stdout == api.get(f"/v1/jobs/{job}/scores?explain").text
    assert 'omits 1 of the files, such as "notes.txt"' in result.stderr

    api.publish_model(job, "parts")
    run_program("fit", *options, "--features", features, "--output", "model")
    scored = json.loads(run_program("score", "model", *options, "--format=json").stdout)
    assert scored["rows"] == api.post("/v1/models/parts/score", encode_tar(files)).json["rows"]


def test_models_are_interchangeable_and_gate_a_batch(api, tmp_path):
    reference, clean = encode_csv(make_orders(300)), encode_csv(make_orders(60, seed=1))
    api.request("PUT", "/v1/models/cli", json={"job": api.run_job(reference)["id"],
                                               "false_alarm_rate": 0.02}).expect_status(201)
    (tmp_path / "exported").write_bytes(api.get("/v1/models/cli/export").body)
    assert run_program("fit", "-o", "fitted", "--false-alarm-rate", "0.02", stdin=reference
                       ).stdout == "fitted: a model of 300 rows, with a false-alarm rate of 0.02\n"
    api.request("PUT", "/v1/models/cli", (tmp_path / "fitted").read_bytes()).expect_status(201)
    expected = api.post("/v1/models/cli/score?explain", clean).json
    del expected["version"]
    for model in ("exported", "fitted"):
        output = run_program("score", model, "--explain", "--format", "json", stdin=clean).stdout
        assert json.loads(output) == expected

    stuck = encode_csv([{**record, "weight": 50} for record in make_orders(60, seed=1)])
    failure = "weight is 50 in 100% of the rows"
    assert failure in run_program("score", "fitted", "-", stdin=stuck, status=3).stdout
    assert failure in run_program("score", "fitted", "-o", "out.csv", stdin=stuck, status=3).stderr
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 61


@pytest.mark.parametrize(("arguments", "message"), [
    ("orders.csv", "must be detect, fit or score, not 'orders.csv'"),
    ("detect absent.csv", 'Cannot read "absent.csv": No such file'),
    ("detect orders.csv --colour", "Unknown option '--colour'"),
    ("detect orders.csv --limit", "--limit needs a value"),
    ("detect orders.csv --alpha 0", "--alpha must be a number above 1"),
    ("detect orders.csv --id-column label_column", '--id-column names "label_column"'),
    ("detect orders.csv -o absent/out.csv", 'Cannot write "absent/out.csv"'),
    ("detect orders.csv -o orders.csv", "It is an input"),
    ("detect orders.csv --corrected ./orders.csv", "It is an input"),
    ("detect orders.csv --corrected a.csv --cells ./a.csv", "--corrected and --cells both name"),
    ("detect orders.csv --corrected a.XLSX", "format is csv, not xlsx"),
    ("detect orders.csv --cells a.npy", "format is csv, not npy"),
    ("detect orders.csv -o a.parquet", "format is table, not parquet"),
    ("detect orders.csv -o a.csv --format json", "format is json, not csv"),
    ("fit orders.csv -o a.csv", "format is rgraph, not csv"),
    ("detect orders.csv --sheet 1", "--sheet must be omitted"),
    ("detect -", "The input is empty: it has 0 bytes.\n"),
    ("fit orders.csv", "Expected --output MODEL"),
    ("score orders.csv orders.csv --alpha 5", "--alpha is not an option of this command"),
    ("score orders.csv orders.csv", 'Cannot load the model "orders.csv"'),
])
def test_wrong_call_exits_with_2(arguments, message):
    result = run_program(*arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""


def test_output_replaces_neither_standard_input_nor_an_image(tmp_path):
    redirect = ["sh", "-c", '"$@" <orders.csv', "sh"]
    result = run_program("detect", "--corrected", "orders.csv", status=2, wrapper=redirect)
    assert "It is an input" in result.stderr
    write_files(tmp_path / "train", {"image": encode_image(make_image(0))})
    assert "It is an input" in run_program("detect", "train", "-o", "train/image", status=2).stderr


def test_summary_counts_replaced_cells(tmp_path):
    lines = run_program("detect", "orders.csv", "--corrected", "fixed.csv").stdout.splitlines()
    original, fixed = (list(chain(*csv.reader((tmp_path / name).read_text().splitlines())))
                       for name in ("orders.csv", "fixed.csv"))
    assert sum(a != b for a, b in zip(original, fixed, strict=True)) == 2
    assert lines[2] == "fixed.csv: 2 cells replaced"


def test_memory_limit_exits_with_1():
    assert "raise --memory-bytes" in run_program("detect", "orders.csv", "--memory-bytes", "2MiB",
                                                 status=1).stderr


def test_output_is_replaced_only_when_complete(tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("previous")
    output.chmod(0o600)
    arguments = ["detect", "orders.csv", "--output", "out.csv"]
    failed = run_program(*arguments, status=1, wrapper=["prlimit", "--fsize=4096"])
    assert "File too large" in failed.stderr
    assert (output.read_text(), sorted(os.listdir())) == ("previous", ["orders.csv", "out.csv"])
    run_program(*arguments)
    assert (len(output.read_text().splitlines()), output.stat().st_mode & 0o777) == (301, 0o600)


def test_terminal_shows_progress_and_interrupt_leaves_no_file(tmp_path):
    (tmp_path / "noise.npy").write_bytes(encode_npy(make_noise(20_000, 256)))
    status, output = run_on_terminal("detect", "noise.npy", "-o", "out.csv", interrupt_at=b"%")
    assert re.search(r"Detecting \[[= ]+\] +\d+%", output) and output.endswith("\r\033[K")
    assert (status, sorted(os.listdir())) == (-signal.SIGINT, ["noise.npy", "orders.csv"])


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_control_characters_stay_off_the_terminal(tmp_path, output_format):
    records = make_faulty_orders()
    records[7]["order"] = "\033]0;a\a\x9b\u202e"
    (tmp_path / "orders.csv").write_text(encode_csv(records))
    status, output = run_on_terminal("detect", "orders.csv", "--id-column", "order", "--to-fix",
                                     "--format", output_format)
    text = re.sub(r"\033\[\d*m", "", output.rpartition("\r\033[K")[2])
    assert status == 0 and r"\u009b\u202e" in text
    assert text.replace("\n", "").isprintable()
    assert output_format != "table" or max(map(len, text.splitlines())) <= 72
