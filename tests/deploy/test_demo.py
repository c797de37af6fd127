"""End-to-end test of scripts/demo."""

import os
import re
import signal
import socket
import subprocess

import pytest

from support import ROOT
from support.client import TIMEOUT_SECONDS, Client, wait_until


@pytest.fixture
def occupied_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def list_live_processes(group):
    """Excludes zombies, which stay in the process group until init reaps them."""
    listing = subprocess.check_output(["ps", "-eo", "pgid=,stat=,args="], text=True)
    return re.findall(rf"^ *{group} +[^Z ].*", listing, re.MULTILINE)


def test_demo_finds_free_port_prints_outliers_and_serves_until_sigint(tmp_path, occupied_port):
    output, temp_directory = tmp_path / "output", tmp_path / "scratch"
    temp_directory.mkdir()
    with output.open("w") as output_file:
        # A shell cannot trap a signal that was ignored when it started, as in a background job.
        command = ["env", "--default-signal=INT", f"TMPDIR={temp_directory}", ROOT / "scripts/demo",
                   str(occupied_port)]
        demo = subprocess.Popen(command, cwd="/", stdout=output_file, stderr=output_file,
                                start_new_session=True)

    def find_gallery_link():
        assert demo.poll() is None, output.read_text()
        return re.search(r"Serving until .*:(\d+)/#/jobs/(\S+)\n\Z", output.read_text(), re.DOTALL)

    try:
        port, job = wait_until(find_gallery_link).groups()
        api = Client(int(port))
        top = api.get_scores(job, sort="score", limit=10)
        printed = re.findall(r"^ *(\d+) +[01]\.\d{4} ", output.read_text(), re.MULTILINE)
        assert top["total"] == 10_000
        assert "Compared by dinov2-small@" in output.read_text()
        assert printed == [str(row["row"]) for row in top["rows"]]
    finally:
        if demo.poll() is None:
            os.killpg(demo.pid, signal.SIGINT)

    assert demo.wait(TIMEOUT_SECONDS) == 0
    assert not list(temp_directory.iterdir())
    assert not list_live_processes(demo.pid)
