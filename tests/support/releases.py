"""Loads the stores, replies and exported models that api/released/make.py recorded."""

import json
import lzma
import tarfile

from support import ROOT

RELEASES_DIRECTORY = ROOT / "tests/api/released"


def load_recording(release, store):
    """Returns the job ids, replies and model versions recorded for `release` on `store`."""
    with lzma.open(RELEASES_DIRECTORY / release / f"{store}.json.xz") as file:
        return json.load(file)


def load_model_file(release, name):
    """Returns an exported model or a new batch from the release's models.tar.xz."""
    with tarfile.open(RELEASES_DIRECTORY / release / "models.tar.xz") as archive:
        return archive.extractfile(name).read()


def restore_store(request, release, store, new_server):
    """Returns a Server, not yet started, on a copy of the store that `release` wrote."""
    directory = RELEASES_DIRECTORY / release
    dump = lzma.decompress((directory / f"{store}.store.xz").read_bytes())
    if store == "postgresql":
        return new_server(database=request.getfixturevalue("postgres").restore_dump(dump))
    server = new_server()
    server.data_dir.mkdir()
    (server.data_dir / "rgraph.db").write_bytes(dump)
    if (blobs_path := directory / "sqlite.blobs.tar.xz").exists():
        with tarfile.open(blobs_path) as archive:
            archive.extractall(server.data_dir, filter="data")
    return server
