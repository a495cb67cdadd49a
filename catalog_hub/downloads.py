"""Serves the client in two forms that hold the same modules: one file to run, and a wheel to install."""

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.views.decorators.http import etag, require_safe

from catalog_hub import __version__

PACKAGE = Path(__file__).parent
SHIPPED = ("__init__.py", "__main__.py", "py.typed", "durations.py", "cli/**/*.py", "client/**/*.py")
SERVER_ONLY = PACKAGE / "cli" / "server.py"
ARCHIVE_NAME = "catalog-hub.pyz"
WHEEL_NAME = f"catalog_hub_client-{__version__}-py3-none-any.whl"
DIST_INFO = f"catalog_hub_client-{__version__}.dist-info"
WHEEL_METADATA = {
    "METADATA": (
        f"Metadata-Version: 2.1\nName: catalog-hub-client\nVersion: {__version__}\n"
        "Summary: The client commands and the Python client of Catalog Hub.\nRequires-Python: >=3.8\n"
    ),
    "WHEEL": "Wheel-Version: 1.0\nGenerator: catalog-hub\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\ncatalog-hub = catalog_hub.cli.main:main\n",
}
INDEX = (
    '<!DOCTYPE html><html lang="en"><title>The client of Catalog Hub</title>'
    '<ul><li><a href="{wheel}#sha256={digest}">{wheel}</a><li><a href="{archive}">{archive}</a></ul></html>'
)


@cache
def client_archive() -> bytes:
    files = _client_files()
    return _zipped(files | {"__main__.py": files["catalog_hub/__main__.py"]}, start=b"#!/usr/bin/env python3\n")


@cache
def client_wheel() -> bytes:
    files = _client_files() | {f"{DIST_INFO}/{name}": text.encode() for name, text in WHEEL_METADATA.items()}
    record = [f"{name},sha256={_record_hash(content)},{len(content)}\n" for name, content in sorted(files.items())]
    return _zipped(files | {f"{DIST_INFO}/RECORD": "".join([*record, f"{DIST_INFO}/RECORD,,\n"]).encode()})


def _client_files() -> dict[str, bytes]:
    """Return the client's modules, with PyYAML inside their package, where it cannot meet a pipeline's own."""
    files = {}
    for file in {file for pattern in SHIPPED for file in PACKAGE.glob(pattern)} - {SERVER_ONLY}:
        source = re.sub(rb"(?m)^import yaml\b", b"from catalog_hub import _yaml as yaml", file.read_bytes())
        files[file.relative_to(PACKAGE.parent).as_posix()] = source
    return files | {f"catalog_hub/_yaml/{file.name}": file.read_binary() for file in _pyyaml_files()}


def _pyyaml_files() -> list[metadata.PackagePath]:
    """Return the installed PyYAML's pure-Python modules, and its licence, which must go with every copy.

    `cyaml.py` stays behind because it loads the C extension. PyYAML works without it.
    """
    installed = metadata.files("PyYAML") or []
    [licence] = [file for file in installed if file.name == "LICENSE"]
    return [licence, *(file for file in installed if file.match("yaml/*.py") and file.name != "cyaml.py")]


def _zipped(files: dict[str, bytes], start: bytes = b"") -> bytes:
    """Build a zip file. No entry carries a date, so every process builds the same bytes."""
    content = io.BytesIO()
    content.write(start)
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16  # Otherwise only the user who installed it could read it.
            archive.writestr(entry, source, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _record_hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _download(name: str, build: Callable[[], bytes]) -> URLPattern:
    @require_safe
    @etag(lambda request: hashlib.sha256(build()).hexdigest())
    def download(request: HttpRequest) -> HttpResponse:
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return HttpResponse(build(), content_type="application/zip", headers=headers)

    return path(f"cli/{name}", download)


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    """List the downloads, as pip's `--find-links` reads them."""
    digest = hashlib.sha256(client_wheel()).hexdigest()
    return HttpResponse(format_html(INDEX, wheel=WHEEL_NAME, digest=digest, archive=ARCHIVE_NAME))


urlpatterns = [path("cli/", index), _download(ARCHIVE_NAME, client_archive), _download(WHEEL_NAME, client_wheel)]
