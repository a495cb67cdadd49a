"""DataHub Lite: the whole catalog in one SQLite or DuckDB file, with no server."""
