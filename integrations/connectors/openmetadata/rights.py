"""Asks OpenMetadata whether the bot may write test cases, which a new bot may not."""

from collections.abc import Sequence

from integrations.connectors.openmetadata.client import OpenMetadataClient, json_object

TO_PUBLISH = ("CreateTests on table", "EditTests on table", "Delete on testCase", "Create on testDefinition")
# Every organization starts with a rule that lets an owner do anything, and a bot owns nothing.
OWNERS_ONLY = "isOwner()"


def missing_rights(client: OpenMetadataClient, *, has_definitions: bool) -> list[str]:
    """Return the rights that publishing needs, and that no rule gives the bot on any table."""
    on_tables, on_cases = _denied(client, "table"), _denied(client, "testCase")
    is_missing = {
        "CreateTests on table": "CreateTests" in on_tables and "Create" in on_cases,
        "EditTests on table": "EditTests" in on_tables,
        "ViewTests on table": "ViewTests" in on_tables,
        "Delete on testCase": "Delete" in on_cases,
        "Create on testDefinition": not has_definitions and "Create" in _denied(client, "testDefinition"),
    }
    return [right for right in is_missing if is_missing[right]]


def remedy(rights: Sequence[str] = TO_PUBLISH) -> str:
    return f"Under Settings > Access Control, give the bot a role whose policy allows {', '.join(rights)}."


def _denied(client: OpenMetadataClient, resource: str) -> set[str]:
    """Return the operations that the bot lacks. One that this release does not have is not listed."""
    return {
        each["operation"]
        for each in json_object(client.request("GET", f"/permissions/{resource}"), "permissions")["permissions"]
        if each["access"] in ("deny", "notAllow")
        or (each["access"] == "conditionalAllow" and (each.get("rule") or {}).get("condition") == OWNERS_ONLY)
    }
