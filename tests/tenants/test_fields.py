import json

import pytest
from django.db.models.expressions import RawSQL

from tenants.fields import LargeJSONField
from tenants.models import Organization


def read(text):
    value = RawSQL("%s::jsonb", [text], output_field=LargeJSONField())
    return Organization.objects.values_list(value, flat=True)[0]


@pytest.mark.parametrize(
    "text",
    ['{"wide": 1000000000000000000000000000001}', '[0.1, "Größe 📦"]', "[" * 250 + "]" * 250, '"[1]"'],
    ids=["wide", "plain", "deep", "text"],
)
def test_a_value_is_read_as_json_reads_it(api, text):
    assert read(text) == json.loads(text)


def test_null_stays_none(api):
    assert read(None) is None
