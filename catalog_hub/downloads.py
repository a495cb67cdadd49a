"""The client commands as one file, for machines on which nothing can be installed."""

import hashlib
import io
import zipfile
from functools import cache
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import etag, require_safe

PACKAGE = Path(__file__).parent
SERVER_ONLY = PACKAGE / "cli" / "server.py"


@cache
def client_archive() -> bytes:
    """The same bytes from every process, since no entry carries a date."""
    modules = [PACKAGE / "__init__.py", *sorted(PACKAGE.glob("cli/**/*.py"))]
    entries = {module.relative_to(PACKAGE.parent).as_posix(): module for module in modules if module != SERVER_ONLY}
    content = io.BytesIO()
    content.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(content, "w") as archive:
        for name, module in {"__main__.py": PACKAGE / "__main__.py", **entries}.items():
            archive.writestr(zipfile.ZipInfo(name), module.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


@require_safe
@etag(lambda request: hashlib.sha256(client_archive()).hexdigest())
def download_client(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="catalog-hub.pyz"'}
    return HttpResponse(client_archive(), content_type="application/zip", headers=headers)


urlpatterns = [path("cli/catalog-hub.pyz", download_client)]
