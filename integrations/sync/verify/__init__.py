"""Reads badges back from their catalogs, and repairs those that have drifted."""
