"""What the hub sets on each of its connections."""

from contextlib import closing

import pytest
from django.db import connection


@pytest.mark.parametrize(("options", "expected"), [("", "lz4"), ("-c default_toast_compression=pglz", "pglz")])
def test_large_values_are_compressed_with_lz4_unless_the_operator_chose(database, monkeypatch, options, expected):
    monkeypatch.setenv("PGOPTIONS", options)
    with closing(connection.copy()) as other, other.cursor() as cursor:
        cursor.execute("CREATE TEMPORARY TABLE stored AS SELECT repeat('check', 10000) AS value")
        cursor.execute("SELECT pg_column_compression(value) FROM stored")
        assert cursor.fetchone() == (expected,)
