"""Runs $RGRAPHD, or build/rgraphd, as a subprocess on a free loopback port."""

import functools
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from support import ROOT
from support.client import TIMEOUT_SECONDS, Client, wait_until

BINARY = Path(os.environ.get("RGRAPHD", ROOT / "build/rgraphd")).resolve()
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


@functools.cache
def is_sanitized():
    return re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None


def make_environment(settings):
    """Returns this process's environment with the RGRAPH_ variables replaced by `settings`."""
    def format_value(value):
        if isinstance(value, list):
            return ",".join(value)
        return str(value).lower() if isinstance(value, bool) else str(value)

    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith("RGRAPH_") or name == "RGRAPH_KERNELS"}
    inherited["G_SLICE"] = "always-malloc"  # GLib's slice allocator hides errors from ASan
    inherited["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/support/leaks.supp:print_suppressions=0"
    return inherited | {f"RGRAPH_{key.upper()}": format_value(value)
                        for key, value in settings.items() if value is not None}


class Server:
    """Keyword settings are the keys of the config file. `wrapper` is a command, such as prlimit,
    that executes the binary. A restart keeps the directory, the port and the log."""

    def __init__(self, directory, *flags, env=None, wrapper=(), binary=BINARY, **settings):
        self.directory = Path(directory)
        self.data_dir = Path(settings.pop("data_dir", self.directory / "data"))
        self.log_file = self.directory / "rgraphd.log"
        self.command = [*wrapper, binary]
        self.flags, self.env, self.settings = flags, env or {}, settings
        self.port, self.process = 0, None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def api(self):
        return self.create_client()

    def create_client(self, key=None, headers=None):
        bearer = {"Authorization": f"Bearer {key}"} if key else {}
        return Client(self.port, {**bearer, **(headers or {})})

    def start(self):
        self.log_file.touch()
        previous_line_count = len(self.read_log())
        command = [*self.command, "--listen", f"127.0.0.1:{self.port}",
                   "--data-dir", self.data_dir, *self.flags]
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log,
                                            env=make_environment(self.settings) | self.env)

        def find_listening_events():
            assert self.process.poll() is None, (
                f"server exited at startup:\n{self.log_file.read_text()}")
            return [line for line in self.read_log()[previous_line_count:]
                    if line["event"] == "listening"]

        self.port = wait_until(find_listening_events)[0]["port"]
        return self

    def stop(self):
        """Sends SIGTERM, and asserts exit status 0."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            status = self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.kill()
        assert status == 0, f"exit status {status}:\n{self.log_file.read_text()[-6000:]}"

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        """Stops the process if it is running, and fails on a crash or a sanitizer report."""
        if self.process and self.process.returncode is None:
            self.stop()
        text = self.log_file.read_text(errors="replace")
        report = SANITIZER_REPORT.search(text)
        assert not report, text[report.start():][:6000]

    def read_log(self, event=None):
        """Returns the complete JSON log lines, filtered by `event` if that is given."""
        lines = self.log_file.read_text(errors="replace").split("\n")[:-1]
        parsed = [json.loads(line) for line in lines if line.startswith("{")]
        return [line for line in parsed if event in (None, line["event"])]

    def get_peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    def get_cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def count_descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def list_open_files(self):
        return [os.path.realpath(link) for link in Path(f"/proc/{self.process.pid}/fd").iterdir()]
