import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from browser import chromium
from nbd_client import Server, wait_until


def pytest_itemcollected(item):
    """A test that starts a browser or a cluster is slow."""
    if {"browser", "dask"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def samples():
    """The folder of real traces and peer configurations, which may not be redistributed."""
    folder = os.environ.get("FLASHLANE_TEST_DATA")
    if not folder:
        pytest.skip("FLASHLANE_TEST_DATA does not name the folder of real samples")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Runs `flashlane ARGS` in tmp_path, and checks its exit status and that nothing crashed."""

    def run(*args, status=0, **popen):
        command = [sys.executable, "-m", "flashlane", *map(str, args)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=300, **popen
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr and "panicked" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def serve(tmp_path):
    """Starts `flashlane serve ARGS` in tmp_path. Every server of a test has the same socket."""
    servers = []

    def start(*args, **popen):
        servers.append(Server(tmp_path, Path(folder, "nbd"), args, **popen))
        wait_until(servers[-1].is_ready, "the socket")
        return servers[-1]

    # The path of tmp_path may be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        yield start
        for server in servers:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)
