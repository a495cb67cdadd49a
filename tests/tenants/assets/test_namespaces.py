from types import SimpleNamespace

import pytest

from tenants.assets.namespaces import plain_namespace, platform_of, taker_of


@pytest.mark.parametrize(
    ("sent", "plain", "platform"),
    [
        ("postgres://DB.example.com:5432/", "postgres://db.example.com:5432", "postgres"),
        ("postgresql+psycopg://kim:s3/c@r?et@db:5432", "postgresql+psycopg://db:5432", "postgres"),
        ("jdbc:sqlserver://db:1433;user=kim;password=s3@cret", "jdbc:sqlserver://db:1433", "mssql"),
        ("mysql://db:3306?password=secret", "mysql://db:3306", "mysql"),
        ("jdbc:oracle:thin:kim/secret@db:1521", "jdbc:oracle:thin:db:1521", "oracle"),
        ("kim:secret@db", "db", "db"),
        ("abfss://raw@shop.dfs.core.windows.net", "abfss://raw@shop.dfs.core.windows.net", "abfss"),
        ("awsathena://athena.eu-west-1.amazonaws.com", "awsathena://athena.eu-west-1.amazonaws.com", "athena"),
        ("arn:aws:glue:eu-west-1:123", "arn:aws:glue:eu-west-1:123", "glue"),
        ("bigquery", "bigquery", "bigquery"),
    ],
)
def test_a_namespace_loses_its_credentials_and_tells_its_platform(sent, plain, platform):
    assert plain_namespace(sent) == plain_namespace(plain) == plain
    assert platform_of(plain) == platform


def datasource(platform, *namespaces):
    return SimpleNamespace(platform=platform, config={"openlineage_namespaces": list(namespaces)})


def test_a_namespace_goes_to_who_lists_it_or_else_to_its_platforms_only_datasource():
    only, lists_it = datasource("postgres"), datasource("redshift", "postgres://db")
    assert taker_of("postgres://db", [only, datasource("mysql")]) is only
    assert taker_of("postgres://db", [only, lists_it]) is lists_it
    assert taker_of("postgres://db", [only, datasource("postgres")]) is None
    assert taker_of("postgres://db", [datasource("postgres", "postgres://other")]) is None


def test_two_datasources_cannot_list_one_namespace(api):
    config = {"openlineage_namespaces": ["postgres://kim:secret@DB:5432", "postgres://db:5432"]}
    first = api.create("datasources", name="first", type="postgres", config=config)
    assert first["config"] == {"openlineage_namespaces": ["postgres://db:5432"]}

    second = api.post("datasources", {"name": "second", "type": "postgres", "config": config})
    assert second.status_code == 409
    assert "first takes postgres://db:5432" in second.json()["config.openlineage_namespaces"][0]
