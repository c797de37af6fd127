"""A temporary PostgreSQL cluster on a free loopback port."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.client import TIMEOUT_SECONDS, wait_until

# These save CPU time in a cluster that is short-lived, and whose machine does not crash.
FAST_OPTIONS = ["--fsync=off", "--full_page_writes=off", "--wal_init_zero=off", "--autovacuum=off"]


def find_program(name):
    """Debian installs PostgreSQL's server programs outside the PATH."""
    paths = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return paths[-1] if paths else name


class Postgres:
    """A standby of `primary` if that is given. `synced` omits FAST_OPTIONS, for benchmarks."""

    def __init__(self, primary=None, synced=False):
        self.primary, self.synced = primary, synced

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="rgraph-postgres-"))
        self.names = (f"rgraph{number}" for number in itertools.count())
        self.user_options = {}
        if os.geteuid() == 0:  # PostgreSQL cannot run as root
            shutil.chown(self.directory, "nobody")
            self.user_options = {"user": "nobody", "extra_groups": []}
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        if self.primary:
            command = [find_program("pg_basebackup"), "--no-sync", "--write-recovery-conf",
                       "--checkpoint=fast", "--dbname", self.primary.url, "--pgdata=data"]
        else:
            command = [find_program("initdb"), "--no-sync", "--auth=trust", "--username=rgraph",
                       "--encoding=UTF8", "--locale=C", "data"]
        subprocess.run(command, cwd=self.directory, check=True, stdout=subprocess.DEVNULL,
                       **self.user_options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        log_file = self.directory / "log"
        with log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [find_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port),
                 "-k", "", "--max_connections=200", *(() if self.synced else FAST_OPTIONS)],
                cwd=self.directory, stdout=log, stderr=log, **self.user_options)

        def is_ready():
            assert self.process.poll() is None, log_file.read_text()
            result = subprocess.run([find_program("pg_isready"), "-q", "-d", self.url])
            return result.returncode == 0

        wait_until(is_ready)

    def stop(self):
        """Simulates a crash with an immediate shutdown: no checkpoint, and connections are
        aborted."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(TIMEOUT_SECONDS)

    @property
    def url(self):
        return f"postgresql://rgraph@127.0.0.1:{self.port}/postgres"

    def create_database(self):
        """Returns the URL of an empty store. It is a schema, which is cheaper than a database."""
        name = next(self.names)
        run_query(self.url, f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"

    def restore_dump(self, dump):
        """Restores pg_dump output into a new database, and returns its URL."""
        name = next(self.names)
        run_query(self.url, f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        url = self.url.removesuffix("postgres") + name
        subprocess.run([find_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-d", url],
                       input=dump, check=True, stdout=subprocess.DEVNULL)
        return url


def run_query(url, sql):
    """Returns the result of `sql` as text."""
    return subprocess.run([find_program("psql"), "-XAtq", "-d", url, "-c", sql],
                          check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
