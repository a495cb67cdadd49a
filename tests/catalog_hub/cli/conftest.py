import os
import subprocess
import sys

import pytest

from catalog_hub.client import Hub
from tests.support.cli import Cli


@pytest.fixture
def cli(api, hub_url, monkeypatch, capsys):
    return Cli(hub_url, api.token, monkeypatch, capsys)


@pytest.fixture
def hub(api, warehouse, hub_url, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return Hub(hub_url, api.token)


@pytest.fixture(scope="session")
def bare_python_3_8():
    """The command line of the oldest Python that the one-file client runs on, with no installed package in reach."""
    command = [os.environ.get("CATALOG_HUB_TEST_PYTHON38", "python3.8"), "-I", "-S"]
    try:
        version = subprocess.run([*command, "--version"], capture_output=True, text=True, check=False).stdout
    except FileNotFoundError:
        version = ""
    if not version.startswith("Python 3.8."):
        pytest.skip("No Python 3.8 was found. Put python3.8 on the PATH, or its path in CATALOG_HUB_TEST_PYTHON38.")
    return command


@pytest.fixture(params=["this Python", "Python 3.8"])
def bare_python(request):
    if request.param == "Python 3.8":
        return request.getfixturevalue("bare_python_3_8")
    return [sys.executable, "-I", "-S"]
