"""Translates between OpenMetadata's fully qualified names (FQNs) and the names that people write.

A table's FQN is `service.database.schema.table`, and a part that holds a dot is in double quotes.
"""

import re

_PART = r'"[^"]+"|[^."]+'
# Crawlers store these characters as markers.
_MARKED = {"colon": "::", "arrow": ">", "quote": '"', "newline": "\n", "carriage_return": "\r", "tab": "\t"}
_MARKER = re.compile(f"__reserved__({'|'.join(_MARKED)})__")
# A platform is its service type in lower case, except for these.
_PLATFORMS = {"azuresql": "mssql", "unitycatalog": "databricks", "deltalake": "delta-lake", "saphana": "hana"}
# These service types have no level above the schema. OpenMetadata fills it with a name that no data tool uses.
_WITHOUT_DATABASES = frozenset(
    {
        "athena",
        "clickhouse",
        "doris",
        "glue",
        "hive",
        "impala",
        "mariadb",
        "mysql",
        "oracle",
        "singlestore",
        "starrocks",
    }
)


def is_table_fqn(text: str) -> bool:
    return bool(re.fullmatch(rf"(?:(?:{_PART})\.){{3}}(?:{_PART})", text))


def parts_of(fqn: str) -> list[str]:
    return [unmarked(part.strip('"')) for part in re.findall(_PART, fqn)]


def fqn_of_part(name: str) -> str:
    return f'"{name}"' if "." in name else name


def unmarked(name: str) -> str:
    return _MARKER.sub(lambda marker: _MARKED[marker[1]], name)


def platform_of(service_type: str) -> str:
    return _PLATFORMS.get(service_type.lower(), service_type.lower())


def has_databases(service_type: str) -> bool:
    return service_type.lower() not in _WITHOUT_DATABASES


def hub_name(fqn: str, service_type: str) -> str:
    """Return the dotted name of a table or a schema, as data tools write it."""
    return ".".join(parts_of(fqn)[1 if has_databases(service_type) else 2 :])


def entity_link(table_fqn: str, column: str = "") -> str:
    return f"<#E::table::{table_fqn}::columns::{column}>" if column else f"<#E::table::{table_fqn}>"


def fits_a_link(name: str) -> bool:
    """Say whether an entity link can hold this FQN or column name. A link has no way to escape a character."""
    return not re.search(r"[<>|]|::|^:|:$", name)
