"""One folder for each vendor. A connector knows its wire format, and nothing of models, tenants or Celery."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

from integrations.connectors.base import Connector, registry


@cache
def connectors() -> Mapping[str, type[Connector[Any]]]:
    """Every connector by kind. Each folder's `connector.py` registers one."""
    for folder in pkgutil.iter_modules(__path__):
        if folder.ispkg:
            importlib.import_module(f"{__name__}.{folder.name}.connector")
    return registry
