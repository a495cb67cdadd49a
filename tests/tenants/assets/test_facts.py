from tenants.assets.facts import derive
from tenants.assets.naming import complete_name, platform_of


def column(name, **facts):
    return {"name": name, "type": "", "description": "", "tags": [], "terms": [], **facts}


def test_single_values_come_from_the_first_source_that_has_one_and_tags_from_all():
    shown = derive(
        {"description": "Ours", "owner_email": "hub@example.com", "tags": ["own"]},
        {
            "atlan": {"description": "Atlan's", "tags": ["atlan.x"]},
            "datahub": {"description": ""},
            "alation": {"description": "Alation's"},
        },
    )

    assert (shown["description"], shown["owner_email"], shown["tags"]) == (
        "Alation's",
        "hub@example.com",
        ["atlan.x", "own"],
    )


def test_columns_merge_across_case_and_the_hubs_type_wins_over_a_catalog_that_it_exports_to():
    shown = derive(
        {"columns": [column("id", type="bigint", description="Ours"), column("ID", type="text")]},
        {"collibra": {"columns": [column("Id", type="int", description="Theirs", tags=["c.key"]), column("extra")]}},
    )

    assert [(each["name"], each["type"]) for each in shown["columns"]] == [
        ("id", "bigint"),
        ("ID", "text"),
        ("extra", ""),
    ]
    assert [(each["description"], each["tags"]) for each in shown["columns"] if each["tags"]] == [("Theirs", ["c.key"])]


def test_platforms_have_their_usual_spellings():
    spelled = ["PostgreSQL", "sqlserver", "Snowflake", "Trino"]

    assert [platform_of(each) for each in spelled] == ["postgres", "mssql", "snowflake", "trino"]


def test_a_short_name_is_completed_as_far_as_the_platform_has_levels():
    assert complete_name("orders", "postgres", "shop", "public") == "shop.public.orders"
    assert complete_name("sales.orders", "postgres", "shop", "public") == "shop.sales.orders"
    assert complete_name("orders", "postgres", "shop", None) == "orders"
    assert complete_name("orders", "mysql", "shop", None) == "shop.orders"
    assert complete_name("shop.orders", "mysql", "shop", None) == "shop.orders"
