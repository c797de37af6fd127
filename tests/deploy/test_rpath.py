"""rgraphd loads no library from its working directory or from the compiler's installation."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("RGRAPHD", ROOT / "build/rgraphd")).resolve()
COMPILER_RUNTIME_LIBRARIES = {"libgcc_s", "libatomic", "libgomp", "libquadmath", "libstdc++"}


@pytest.fixture(scope="module", params=["build_tree", "installed"])
def binary(request, tmp_path_factory):
    if request.param == "build_tree":
        return BINARY
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BINARY.parent, "--prefix", prefix], check=True)
    return prefix / "bin/rgraphd"


def read_dynamic_entries(binary, tag):
    """Returns the values of the ELF dynamic entries whose tag matches the regular expression."""
    output = subprocess.check_output(["readelf", "--dynamic", binary], text=True,
                                     env=os.environ | {"LC_ALL": "C"})
    return re.findall(rf"\((?:{tag})\).*?\[(.*)\]", output)


def test_binary_has_no_rpath(binary):
    assert read_dynamic_entries(binary, "RPATH|RUNPATH") == []


def test_binary_needs_no_compiler_runtime_library(binary):
    libraries = {name.partition(".so")[0] for name in read_dynamic_entries(binary, "NEEDED")}
    assert "libc" in libraries
    assert not libraries & COMPILER_RUNTIME_LIBRARIES


def test_libraries_in_the_working_directory_are_ignored(binary, tmp_path):
    """The dynamic loader would fail on these empty files if it searched the working directory."""
    for name in read_dynamic_entries(binary, "NEEDED"):
        (tmp_path / name).touch()
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    process = subprocess.run([binary, "--version"], cwd=tmp_path, env=environment,
                             capture_output=True, text=True, timeout=60, check=False)
    assert process.returncode == 0, process.stderr
