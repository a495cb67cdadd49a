import json

import pytest

from tenants.fields import LargeJSONField


@pytest.mark.parametrize(
    "text",
    ['{"wide": 1000000000000000000000000000001}', '[0.1, "Größe 📦"]', "[" * 250 + "]" * 250],
    ids=["wide", "plain", "deep"],
)
def test_a_value_is_read_as_json_reads_it(text):
    assert LargeJSONField().from_db_value(text, None, None) == json.loads(text)


def test_null_stays_none():
    assert LargeJSONField().from_db_value(None, None, None) is None
