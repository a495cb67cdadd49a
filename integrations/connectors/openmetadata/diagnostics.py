"""Tests the connection: the release, the token, the services and the bot's rights. It writes nothing."""

from integrations.connectors.base import NeedsPerson
from integrations.connectors.openmetadata import rights
from integrations.connectors.openmetadata.cases import DEFINITION_OF, Cases
from integrations.connectors.openmetadata.client import json_object
from integrations.connectors.openmetadata.services import Services


def test_connection(cases: Cases, services: Services) -> str:
    client = cases.client
    client.supported_release()  # The server tells anyone its version, so this does not prove the token.
    account = json_object(client.request("GET", "/users/loggedInUser"), "name")
    _, paging = client.page("/tables", limit=1)
    connected = f"Connected to OpenMetadata {client.version} as {account['name']} (tables: {paging.get('total', 0):,})."

    problems = []
    if not (account.get("isBot") or account.get("isAdmin")):
        problems.append(
            "This is a person's token, from which OpenMetadata hides owners' addresses and some test results. "
            "Add a bot under Settings > Bots, and save its token."
        )
    if missing := rights.missing_rights(client, has_definitions=all(map(cases.is_defined, DEFINITION_OF))):
        problems.append(f"It may not write test cases. {rights.remedy(missing)}")
    known = [service.name for service in services.all]
    if unknown := sorted(set(services.named.values()).difference(known)):
        problems.append(f"`services` names {', '.join(unknown)}, but the services are: {', '.join(known) or 'none'}.")
    if problems:
        raise NeedsPerson(" ".join([connected, *problems]))
    return f"{connected} It may write test cases."
