"""Fully qualified names, and the names that people write."""

import pytest

from integrations.connectors.openmetadata import names


@pytest.mark.parametrize(
    ("fqn", "service_type", "name"),
    [
        ("pg.shop.public.orders", "Postgres", "shop.public.orders"),
        ('"pg.eu".shop."v1.2".orders', "Postgres", "shop.v1.2.orders"),
        ("my.default.shop.orders", "Mysql", "shop.orders"),
        ("lake.123456789012.web.visits", "Glue", "web.visits"),
        (
            "pg.shop.public.a__reserved__colon__b__reserved__arrow__c__reserved__quote__",
            "Postgres",
            'shop.public.a::b>c"',
        ),
    ],
)
def test_a_table_is_called_as_data_tools_call_it(fqn, service_type, name):
    assert names.is_table_fqn(fqn)
    assert names.hub_name(fqn, service_type) == name


@pytest.mark.parametrize("text", ["", "shop.public.orders", "a.b.c.d.e", 'a.b."c.d', "a.b..d", 'a.b."c.d"'])
def test_a_tables_fqn_has_four_parts(text):
    assert not names.is_table_fqn(text)
