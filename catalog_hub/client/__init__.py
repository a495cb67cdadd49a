"""Sends results to a Catalog Hub and asks its gate, from Python. The client commands are built on it.

It runs inside other people's pipelines, so it uses only the standard library of Python 3.8.
"""

from catalog_hub.client import adapters
from catalog_hub.client.errors import HubError, Refused, Unreachable, VersionMismatch
from catalog_hub.client.gate import Verdict
from catalog_hub.client.hub import Hub
from catalog_hub.client.results import Check, Receipt

__all__ = ["Check", "Hub", "HubError", "Receipt", "Refused", "Unreachable", "Verdict", "VersionMismatch", "adapters"]
