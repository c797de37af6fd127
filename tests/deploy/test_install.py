"""The files from `cmake --install` and the Debian package work outside the checkout."""

import configparser
import os
import re
import shutil
import subprocess

import pytest

from support import ROOT
from support.data import make_subspace_matrix
from support.orders import encode_csv, make_faulty_orders
from support.server import BINARY, Server

BUILD = BINARY.parent
EXAMPLE = ROOT / "tests/deploy/example"
EXPECTED_OUTPUT = "The most outlying row is 42.\n"


def run_command(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    deb, = directory.glob("*.deb")
    return deb


@pytest.fixture(scope="module", params=["clone", "package"])
def prefix(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    if request.param == "clone":
        run_command("cmake", "--install", BUILD, "--prefix", root / "usr")
    else:
        run_command("dpkg-deb", "--extract", request.getfixturevalue("package"), root)
    return root / "usr"


def test_installed_service_runs_job(prefix, tmp_path):
    with Server(tmp_path, binary=prefix / "bin/rgraphd", wrapper=["env", "--chdir=/"]) as server:
        job = server.api.run_job(make_subspace_matrix(rows=120, outliers=6))
        assert {row["row"] for row in job["result"]["top"][:6]} == set(range(114, 120))
        images = make_subspace_matrix(rows=4, cols=36, outliers=0).reshape(4, 6, 6)
        assert server.api.run_job(images, features="embedding")["result"]["embedding_model"]
        assert server.api.get("/").expect_status(200).media_type == "text/html"


def test_installed_program_detects_and_has_manual_page(prefix, tmp_path):
    (tmp_path / "orders.csv").write_text(encode_csv(make_faulty_orders()))
    output = run_command("env", "--chdir=/", prefix / "bin/rgraph", "detect",
                         tmp_path / "orders.csv")
    assert "total is 210, where" in output
    page = (prefix / "share/man/man1/rgraph.1").read_text().replace("\\-", "-")
    options = re.findall(r"^  (--\S+)", run_command(prefix / "bin/rgraph", "--help"), re.MULTILINE)
    assert re.findall(r"^\.BI (--\S+)", page, re.MULTILINE) == options != []


def get_link_flags(prefix):
    description, = prefix.rglob("rgraph.pc")
    return run_command("pkg-config", "--cflags", "--libs", "rgraph",
                       PKG_CONFIG_PATH=str(description.parent)).split()


def test_program_links_through_pkg_config(prefix, tmp_path):
    flags = get_link_flags(prefix)
    run_command("cc", "-std=c11", "-pedantic-errors", EXAMPLE / "example.c", *flags, "-o",
                tmp_path / "a")
    assert run_command(tmp_path / "a") == EXPECTED_OUTPUT
    run_command("cc", "-shared", "-fPIC", EXAMPLE / "example.c", *flags, "-o",
                tmp_path / "binding.so")


def test_library_scores_exported_model_same_as_service(prefix, api, tmp_path):
    lines = [f"{'abc'[row % 3]},{row % 3 * 10 + row % 7},{row * 37 % 101}" for row in range(300)]
    job = api.run_job("\n".join(["kind,size,weight", *lines]))["id"]
    api.publish_model(job, "parcels")
    (tmp_path / "model").write_bytes(api.get("/v1/models/parcels/export").expect_status(200).body)
    run_command("cc", "-std=c11", "-pedantic-errors", EXAMPLE / "score.c", *get_link_flags(prefix),
                "-o", tmp_path / "score")
    for cells, prediction in [("b,13,50", "ordinary"), ("b,13,", "ordinary"),
                              ("x,900,50", "outlier")]:
        reply = api.post("/v1/models/parcels/score", f"kind,size,weight\n{cells}")
        score = reply.expect_status(200).json["rows"][0]["score"]
        printed = run_command(tmp_path / "score", tmp_path / "model", *cells.split(",")).split()
        assert (float(printed[0]), printed[1]) == (pytest.approx(score, abs=1e-4), prediction)


def test_program_links_through_cmake(prefix, tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "example")
    run_command("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_command("cmake", "--build", tmp_path / "build")
    assert run_command(tmp_path / "build/example") == EXPECTED_OUTPUT


def test_package_depends_on_loaded_libraries(package):
    depends = run_command("dpkg-deb", "--field", package, "Depends")
    for library in ("libmicrohttpd", "libjansson", "libopenblas0-pthread", "liblapacke", "libuv",
                    "libsqlite3", "libpq", "libarchive", "libjpeg", "libspng", "libexif"):
        assert library in depends


def test_systemd_unit_is_sandboxed_and_matches_binary(prefix):
    path = prefix / "lib/systemd/system/rgraphd.service"
    run_command("systemd-analyze", "security", "--offline=true", "--threshold=20", path)
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(path)
    service = unit["Service"]
    assert (prefix / "bin" / service["ExecStart"]).exists()
    assert service["Environment"] == f"RGRAPH_DATA_DIR=%S/{service['StateDirectory']}"
    mistyped = subprocess.run([prefix / "bin/rgraphd", "--threds", "2"], capture_output=True)
    assert str(mistyped.returncode) == service["RestartPreventExitStatus"]
