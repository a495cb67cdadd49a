import pytest

from tests.support.cli import Cli


@pytest.fixture
def cli(api, hub_url, monkeypatch, capsys):
    return Cli(hub_url, api.token, monkeypatch, capsys)
