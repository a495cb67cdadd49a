"""Atlan: a quality status and custom metadata out, tables in by search."""
