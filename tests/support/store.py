"""Helpers for store tests: startup failures and data corruption."""

import contextlib
import sqlite3
import subprocess

import pytest

from support import postgres


def expect_startup_failure(server):
    """Asserts that the server fails to start, and returns its log."""
    with pytest.raises(AssertionError, match="server exited at startup"):
        server.start()
    assert server.process.returncode != 0
    return server.log_file.read_text()


def make_tmpfs_wrapper(directory, size, setup="true"):
    """Returns a Server `wrapper` that mounts a private tmpfs on `directory`, and then runs the
    shell command `setup`. Skips the test if that is not permitted."""
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c",
               f'mount -t tmpfs -o size={size} tmpfs {directory} && {setup} && exec "$@"', "sh"]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("a private mount is not allowed here")
    return wrapper


def get_data_directory_bytes(server):
    size = 0
    for file in server.data_dir.rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # deleted concurrently
            size += file.stat().st_size
    return size


def list_blob_files(server):
    return list(server.data_dir.glob("blobs/*"))


def corrupt_blob(server, owner_column, owner_id, offset):
    """Inverts the byte at `offset` of a blob, in the database or in its file. `owner_column` is a
    column of the blobs table, and `owner_id` its value, or None for any non-null value."""
    blob = f"SELECT id FROM blobs WHERE {owner_column} LIKE '{owner_id or '%'}'"
    chunk_condition, position = f"blob = ({blob}) AND place = {offset >> 20}", offset % (1 << 20)
    if url := server.settings.get("database"):
        postgres.run_query(url, f"UPDATE pieces SET bytes = set_byte(bytes, {position},"
                                f" 255 - get_byte(bytes, {position})) WHERE {chunk_condition}")
        return
    with contextlib.closing(sqlite3.connect(server.data_dir / "rgraph.db", timeout=60)) as db, db:
        name, start = db.execute(f"SELECT id, file_offset FROM blobs WHERE id = ({blob})"
                                 ).fetchone()
        if start is None:
            rowid, = db.execute(f"SELECT rowid FROM pieces WHERE {chunk_condition}").fetchone()
            stream = db.blobopen("pieces", "bytes", rowid)
        else:
            stream, position = (server.data_dir / "blobs" / name).open("r+b"), start + offset
        with stream:
            stream.seek(position)
            byte, = stream.read(1)
            stream.seek(position)
            stream.write(bytes([255 - byte]))
