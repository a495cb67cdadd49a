"""The client commands, in this process, against a hub on a real socket."""

import json
from typing import NamedTuple

from catalog_hub.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Cli:
    def __init__(self, url, token, monkeypatch, capsys):
        monkeypatch.setenv("CATALOG_HUB_URL", url)
        monkeypatch.setenv("CATALOG_HUB_TOKEN", token)
        monkeypatch.setenv("no_proxy", "*")
        self.capsys = capsys

    def __call__(self, *arguments):
        self.capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Done(code, *self.capsys.readouterr())
