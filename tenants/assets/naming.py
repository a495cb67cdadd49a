"""Knows how platforms, environments and table names are spelled."""

import re
from collections.abc import Mapping
from typing import NamedTuple

DEFAULT_ENV = "PROD"
ENVS = (
    "PROD", "DEV", "TEST", "QA", "UAT", "STG", "PRE", "EI", "NON_PROD",
    "CORP", "RVW", "PRD", "TST", "SIT", "SBX", "SANDBOX", "CERT",
)  # fmt: skip
ENV_SPELLINGS = {"STAGING": "STG"}

PLATFORM_SPELLINGS = {
    "postgresql": "postgres",
    "pg": "postgres",
    "sqlserver": "mssql",
    "sql server": "mssql",
    "sql_server": "mssql",
    "microsoft sql server": "mssql",
    "ms sql": "mssql",
    "big query": "bigquery",
    "big_query": "bigquery",
    "google bigquery": "bigquery",
    "amazon redshift": "redshift",
    "awsathena": "athena",
    "aws athena": "athena",
    "amazon athena": "athena",
}
# These have no level between the database and the table.
TWO_PART_PLATFORMS = frozenset({"mysql", "mariadb", "athena", "glue", "hive", "clickhouse"})
# A catalog calls their tables `schema.table`, whatever a tool puts in front of that.
PLATFORMS_WITHOUT_A_DATABASE = TWO_PART_PLATFORMS | {"oracle"}
# On these, two names that differ only in case are one table in practice.
CASE_BLIND_PLATFORMS = frozenset({"snowflake", "mssql", "oracle", "databricks"})
DEFAULT_ATHENA_CATALOG = "awsdatacatalog"
# A catalog keeps a date-sharded BigQuery table as one, under its name without the date or the wildcard.
SHARD_SUFFIX = r"[_$]?(\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|\d*\*)$"
_SHARD = re.compile(rf"(?<=[^\d_$.]){SHARD_SUFFIX}|(?<=\d)(?=[_$]){SHARD_SUFFIX}")
MAX_NAME_LENGTH = 512
# A name that was taken from a catalog's id may have these characters escaped.
PERCENT_ESCAPES = str.maketrans({",": "%2C", "(": "%28", ")": "%29"})


def platform_of(datasource_type: str) -> str:
    spelled = datasource_type.strip().lower()
    return PLATFORM_SPELLINGS.get(spelled, spelled)


def spell_env(text: str) -> str:
    env = text.strip().upper()
    return ENV_SPELLINGS.get(env, env)


def known_env(text: str) -> str:
    if (env := spell_env(text)) in ENVS:
        return env
    raise ValueError(f"Not an environment that catalogs know. Use one of: {', '.join(ENVS)}.")


def parts_of_a_full_name(platform: str) -> int:
    return 2 if platform in PLATFORMS_WITHOUT_A_DATABASE else 3


def is_short(name: str, platform: str) -> bool:
    """Say whether the name lacks its database or its schema."""
    return name.count(".") + 1 < parts_of_a_full_name(platform)


def complete_name(name: str, platform: str, database: str | None, schema: str | None) -> str:
    """Put the database and schema in front of a name that lacks them, as far as they are known."""
    parts = name.count(".") + 1
    if platform in TWO_PART_PLATFORMS:
        container = schema or database
        return f"{container}.{name}" if parts == 1 and container else name
    if parts == 1 and schema:
        name, parts = f"{schema}.{name}", 2
    return f"{database}.{name}" if parts == 2 and database else name


class NameParts(NamedTuple):
    name: str  # As a catalog has it.
    database: str = ""  # What stood in front of it, on a platform whose names have no database.
    shard: str = ""  # The date or wildcard that followed it.


def split_name(name: str, platform: str) -> NameParts:
    """Separate the name that a catalog has for a table from what a tool may add to it."""
    if platform in PLATFORMS_WITHOUT_A_DATABASE and name.count(".") == 2:
        database, _, rest = name.partition(".")
        return NameParts(rest, database=database)
    if platform == "bigquery" and (shard := _SHARD.search(name)):
        return NameParts(name[: shard.start()], shard=shard.group())
    return NameParts(name)


def is_in_another_athena_catalog(name: str, platform: str) -> bool:
    return platform == "athena" and split_name(name, platform).database.lower() not in ("", DEFAULT_ATHENA_CATALOG)


def rewrite(name: str, rewrites: Mapping[str, str]) -> str:
    """Replace the longest of these prefixes that the name has, in any case."""
    fitting = [prefix for prefix in rewrites if name[: len(prefix)].lower() == prefix.lower()]
    return rewrites[prefix] + name[len(prefix) :] if (prefix := max(fitting, key=len, default="")) else name


def ends_with(name: str, ending: str) -> bool:
    """Say whether `name` is `ending` with further parts in front, ignoring case."""
    return fold(name).endswith(f".{fold(ending)}")


def endings(name: str) -> list[str]:
    """Return the name without its first part, without its first two, and so on."""
    parts = name.split(".")
    return [".".join(parts[start:]) for start in range(1, len(parts))]


def unescaped(name: str) -> str:
    for character, escape in PERCENT_ESCAPES.items() if "%" in name else ():
        name = name.replace(escape, chr(character))
    return name


def fold(name: str) -> str:
    return unescaped(name).lower()


def last_part(name: str) -> str:
    return name.rpartition(".")[2]
