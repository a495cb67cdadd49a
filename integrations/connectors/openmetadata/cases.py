"""Reads and writes the test cases of a table, and their results."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from threading import Lock
from typing import NamedTuple, Self

from integrations.connectors.base import NeedsPerson, ServerFault
from integrations.connectors.openmetadata import names
from integrations.connectors.openmetadata.client import Entity, OpenMetadataClient, in_path, is_missing, json_object

CASES, DEFINITIONS = "/dataQuality/testCases", "/dataQuality/testDefinitions"
DEFINITION_OF = {"TABLE": "catalogHubTableCheck", "COLUMN": "catalogHubColumnCheck"}
PREFIX = "catalog_hub_"  # The name of each case of a hub starts with this and its asset's id.
# For a person's token, OpenMetadata adds this to the name of a case on a sensitive column, and leaves out its result.
MASK = "[MASKED]"
MASKED = "OpenMetadata hides the results on sensitive columns from a person's token. Save a bot's token."


class Result(NamedTuple):
    status: str  # It is Success, Failed, Aborted or Queued.
    text: str
    at: int  # This is in epoch milliseconds.

    def shows(self, wanted: "Result") -> bool:
        """Say whether this is the wanted result. It may have been dated later, to get ahead of another."""
        return (self.status, self.text) == (wanted.status, wanted.text) and self.at >= wanted.at


@dataclass(frozen=True)
class Case:
    """Holds a test case of any tool, as OpenMetadata has it."""

    id: str
    fqn: str
    name: str
    title: str
    link: str  # This entity link names its table, and its column if it has one.
    description: str
    result: Result | None  # This is the newest.

    @classmethod
    def of(cls, case: Entity) -> Self:
        newest = case.get("testCaseResult")
        return cls(
            id=case["id"],
            fqn=case["fullyQualifiedName"],
            name=case["name"],
            title=case.get("displayName") or case["name"],
            link=case["entityLink"],
            description=case.get("description") or "",
            result=Result(newest.get("testCaseStatus", ""), newest.get("result") or "", newest["timestamp"])
            if newest
            else None,
        )

    @property
    def is_masked(self) -> bool:
        return self.name.endswith(MASK)

    @property
    def hub_url(self) -> str:
        """The page that a hub's case links to. It is empty if someone has taken that out of the description."""
        link = re.search(r"https?://[^\s\"<>)]+", self.description)
        return link[0] if link else ""


class Cases:
    def __init__(self, client: OpenMetadataClient) -> None:
        self.client = client
        self._defined: set[str] = set()
        self._locks: dict[str, Lock] = {}

    def on_table(self, fqn: str) -> list[Case]:
        """Return every tool's cases on a table and its columns, or none if OpenMetadata lacks the table.

        The server compares FQNs with SQL's LIKE, so for a table `a_b` it can also list the cases of `axb`.
        """
        if not names.fits_a_link(fqn):  # No case can name such a table.
            return []
        link = names.entity_link(fqn)
        listed = self.client.listing(CASES, entityLink=link, includeAllTests="true", fields="testCaseResult")
        try:
            cases = [Case.of(each) for each in listed]
        except NeedsPerson as error:
            if error.status == HTTPStatus.NOT_FOUND and not self.client.table(fqn, fields=""):
                return []
            raise
        return [each for each in cases if each.fqn.startswith(f"{fqn}.")]

    def create(self, table_fqn: str, column: str, *, name: str, title: str, hub_url: str) -> Case:
        """Create a case, or bring back a deleted one with its results."""
        body = {
            "name": name,
            "displayName": title,
            "description": f"Reported by [Catalog Hub]({hub_url}), which has the details.",
            "testDefinition": self._definition("COLUMN" if column else "TABLE"),
            "entityLink": names.entity_link(table_fqn, column),
        }
        with self._lock(table_fqn):  # A table's first case makes its test suite, and the server takes no lock for that.
            reply = self.client.request("PUT", CASES, json=body)
        if is_missing(reply):
            raise ServerFault(f"Something that a test case needs was deleted as it was being made: {reply.detail}")
        case = json_object(reply, "entityLink")
        if reply.status != HTTPStatus.CREATED:  # The reply does not have the results that came back with it.
            case = self.client.find(f"{CASES}/{case['id']}", fields="testCaseResult") or case
        return Case.of(case)

    def add_result(self, case: Case, result: Result) -> None:
        """Post a result, dated so that it becomes the newest. OpenMetadata keeps an older one only as history."""
        at = max(result.at, case.result.at + 1) if case.result else result.at
        body = {"timestamp": at, "testCaseStatus": result.status, "result": result.text, "testResultValue": []}
        reply = self.client.request("POST", f"{CASES}/testCaseResults/{in_path(case.fqn)}", json=body)
        # A conflict is with a result that came since the case was read, which may well say something else.
        if reply.status == HTTPStatus.CONFLICT or is_missing(reply):
            raise ServerFault(f"The test case {case.fqn} changed as it was being written: {reply.detail}")
        json_object(reply, "testCaseStatus")

    def delete(self, case: Case) -> None:
        """Delete a case softly, which keeps its history in case its check returns."""
        reply = self.client.request("DELETE", f"{CASES}/{case.id}", params={"recursive": "true"})
        if not is_missing(reply):
            json_object(reply, "entityLink")

    def is_defined(self, level: str) -> bool:
        return bool(self.client.find(f"{DEFINITIONS}/name/{DEFINITION_OF[level]}"))

    def _definition(self, level: str) -> str:
        """Return the name of the hub's definition for TABLE or COLUMN, and create it if it is missing."""
        with self._lock(level):
            if level not in self._defined:
                self.client.supported_release()
                if not self.is_defined(level):
                    self._define(level)
                self._defined.add(level)
        return DEFINITION_OF[level]

    def _define(self, level: str) -> None:
        body = {
            "name": DEFINITION_OF[level],
            "displayName": f"Catalog Hub {level.lower()} check",
            "description": "Another tool runs this check, and Catalog Hub reports its outcome.",
            "entityType": level,
            "testPlatforms": ["Other"],
        }
        json_object(self.client.request("PUT", DEFINITIONS, json=body), "id")

    def _lock(self, key: str) -> Lock:
        return self._locks.setdefault(key, Lock())
