"""The client as the hub serves it: one file to run, and a wheel to install."""

import ast
import base64
import csv
import hashlib
import io
import os
import subprocess
import sys
import zipfile
from importlib import metadata

from catalog_hub.downloads import DIST_INFO, client_archive, client_wheel

PIPELINE = """
import sys
sys.path.insert(0, sys.argv[1])
from catalog_hub.cli.okera import LocalFile
from catalog_hub.client import Check, Hub
import yaml

hub = Hub(sys.argv[2], sys.argv[3])
hub.report("warehouse:shop.raw.orders", "nightly", [Check("id is unique", "failed")])
print(hub.check("warehouse:shop.raw.orders", catalog="hub").passed, yaml.OWNER)
print(LocalFile(__import__("pathlib").Path("a.yaml"), b"key: value").value("key"))
"""


def files_in(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_one_file_client_gives_the_version_of_the_installed_package(bare_python, tmp_path):
    (tmp_path / "hub.pyz").write_bytes(client_archive())

    printed = subprocess.check_output([*bare_python, tmp_path / "hub.pyz", "--version"], text=True)

    assert printed == f"catalog-hub {metadata.version('catalog-hub')}\n"


def test_the_one_file_client_carries_the_licence_of_pyyaml():
    assert b"Permission is hereby granted" in files_in(client_archive())["catalog_hub/_yaml/LICENSE"]


def test_the_one_file_client_has_no_server_and_the_grammar_of_python_3_8():
    files = files_in(client_archive())
    modules = {name: ast.parse(files[name], feature_version=(3, 8)) for name in files if name.endswith(".py")}

    assert "catalog_hub/cli/commands/push.py" in modules
    assert "catalog_hub/cli/server.py" not in modules


def test_the_wheel_has_the_same_modules_in_one_package_and_records_each():
    wheel, archive = files_in(client_wheel()), files_in(client_archive())
    record = {name: digest for name, digest, _ in csv.reader(wheel.pop(f"{DIST_INFO}/RECORD").decode().splitlines())}

    del archive["__main__.py"]
    assert {name: wheel[name] for name in wheel if not name.startswith(DIST_INFO)} == archive
    assert {name.partition("/")[0] for name in archive} == {"catalog_hub"}
    assert "catalog_hub/py.typed" in wheel
    for name, content in wheel.items():
        assert base64.urlsafe_b64decode(record[name].removeprefix("sha256=") + "=") == hashlib.sha256(content).digest()


def test_pip_installs_a_client_that_needs_no_package_and_leaves_a_pipelines_yaml_alone(
    api, warehouse, hub_url, bare_python_3_8, tmp_path
):
    (tmp_path / "yaml").mkdir()
    (tmp_path / "yaml/__init__.py").write_text("OWNER = 'pipeline'")
    environment = os.environ | {"no_proxy": "*"}
    install = ["install", "--no-index", "--find-links", f"{hub_url}/cli/", "catalog-hub-client"]
    options = ["--target", tmp_path, "--no-compile", "--no-cache-dir"]

    subprocess.run([sys.executable, "-m", "pip", "--isolated", *install, *options], env=environment, check=True)
    command = [*bare_python_3_8, "-c", PIPELINE, tmp_path, hub_url, api.token]

    assert subprocess.check_output(command, env=environment, text=True).split() == ["False", "pipeline", "value"]
    assert (tmp_path / "bin/catalog-hub").exists()
