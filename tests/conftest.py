"""Fixtures for every suite. `pytest --store postgresql` runs the same tests on PostgreSQL."""

import contextlib
import gc

import pytest

pytest.register_assert_rewrite("support")

from support.server import Server  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--store", choices=["sqlite", "postgresql"], default="sqlite")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Exempts the imported modules from garbage collection, which would scan them repeatedly."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "cpu_intensive: only `scripts/test --full` runs it under the sanitizers, so "
                   "another test must take the same code paths")


@pytest.fixture(scope="session")
def store(request):
    return request.config.getoption("--store")


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def new_server(request, store, tmp_path_factory):
    """Creates a Server on an empty store of the kind under test. `with` starts it. The bundled
    network is slow, so it is used only if embedding_model is given as None."""
    def create_server(*flags, **settings):
        if "binary" not in settings:
            settings.setdefault("embedding_model", "none")
        if store == "postgresql" and "database" not in settings:
            settings["database"] = request.getfixturevalue("postgres").create_database()
        return Server(tmp_path_factory.mktemp("rgraphd"), *flags, **settings)
    return create_server


@pytest.fixture
def start_server(new_server):
    """Starts a per-test server, as in start_server(max_rows=10)."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **settings: servers.enter_context(new_server(*flags, **settings))


@pytest.fixture(scope="session")
def server(new_server):
    """A server with default settings, shared by all tests in the session."""
    with new_server() as shared:
        yield shared


@pytest.fixture(scope="session")
def api(server):
    return server.api
