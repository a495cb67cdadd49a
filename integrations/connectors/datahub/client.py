"""The client talks to GMS, DataHub's metadata service, over HTTP."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.functional import cached_property
from more_itertools import chunked

from integrations.connectors.base import Context, NeedsPerson, Refused
from integrations.connectors.base.replies import foreign_reply, object_with_any
from integrations.connectors.datahub.endpoints import gms_behind
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.http.reply import Reply
from integrations.http.retries import Retries

# This query tests the token. /config cannot, since it answers whatever the token is.
WHO_AM_I = "{ me { corpUser { urn username } } }"
VERSION = "{ appConfig { appVersion } }"
# DataHub Cloud's releases are numbered 0.3, and are not old.
BEFORE_1_0 = re.compile(r"v?0\.(8|9|1\d)\.")
TOO_OLD = "DataHub {} is too old for the hub to read its datasets. Upgrade it to 1.0 or later."
URNS_AT_A_TIME = 200
NO_ENDPOINT = "This integration has no endpoint, so it cannot read from DataHub. Add the address of GMS."


@dataclass(frozen=True)
class Answer:
    """An answer keeps GraphQL's errors beside its data, since a field that failed is null just like an empty one."""

    data: dict[str, Any]
    errors: list[dict[str, Any]]

    @property
    def problem(self) -> str:
        return " ".join(str(self.errors[0].get("message", "")).split())[:300] if self.errors else "no data"


class DataHubClient:
    def __init__(self, context: Context[DataHubSettings]) -> None:
        self.context = context
        self.retries = Retries(context.settings.retry_max_times, context.settings.retry_status_codes)
        self._lacking: set[str] = set()
        self.headers = {"Content-Type": "application/json", "X-RestLi-Protocol-Version": "2.0.0"}
        if context.secrets.auth_token:
            self.headers["Authorization"] = f"Bearer {context.secrets.auth_token}"

    @property
    def lacks_endpoint(self) -> bool:
        """Say whether the integration can only write, as Kafka allows."""
        return self.context.settings.transport == "kafka" and not self.context.endpoint

    def request(self, method: str, path: str, **body: Any) -> Reply:
        """Send a request with quick retries, which is safe because all that we ask of GMS is idempotent."""
        http, endpoint = self.context.http, self.context.endpoint
        if not endpoint:
            raise NeedsPerson(NO_ENDPOINT)
        return self.retries.run(
            lambda: http.request(method, endpoint + path, headers=self.headers, **body), http.finish_by
        )

    def graphql(self, query: str, shape: Any = Any, **variables: Any) -> Answer:
        """Run a query. If it does not fit the schema of a server before 1.0, raise an error that names the version."""
        answer = self._ask(query, variables, shape)
        if "ValidationError" in str(answer.errors) and BEFORE_1_0.match(self.version):
            raise NeedsPerson(TOO_OLD.format(self.version))
        return answer

    def _ask(self, query: str, variables: dict[str, Any], shape: Any = Any) -> Answer:
        reply = self.request("POST", "/api/graphql", data=json.dumps({"query": query, "variables": variables}))
        try:
            body = self.json_of(reply, "data", "errors", shape=shape)
        except Refused as error:  # A query has no item that could be to blame.
            raise NeedsPerson(str(error)) from None
        return Answer(body.get("data") or {}, body.get("errors") or [])

    def graphql_with_fallback(self, query: str, newer_fields: str, shape: Any = Any, **variables: Any) -> Answer:
        """Run a query, and leave out `newer_fields` once the server has shown that it lacks them.

        One unknown field fails a whole query. That comes as HTTP 200, so only the error's text tells.
        """
        if newer_fields not in self._lacking:
            answer = self.graphql(query, shape, **variables)
            if not any("FieldUndefined" in str(each) for each in answer.errors):
                return answer
            self._lacking.add(newer_fields)
        return self.graphql(query.replace(newer_fields, ""), shape, **variables)

    def aspects_of(self, urns: Sequence[str], names: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the assertions' aspects by URN and name, and why each URN that could not be read was refused.

        A timeseries gives its newest value. One URN that is malformed or closed to us spoils its whole request.
        """
        if self.lacks_endpoint:
            return {}, dict.fromkeys(urns, NO_ENDPOINT)
        found: dict[str, Any] = {}
        refused: dict[str, str] = {}
        for some in chunked(urns, URNS_AT_A_TIME):
            body = json.dumps([{"urn": urn, **{name: {} for name in names}} for urn in some])
            reply = self.request("POST", "/openapi/v3/entity/assertion/batchGet", data=body)
            if reply.status in (400, 403, 404):
                refused |= dict.fromkeys(some, f"DataHub answered HTTP {reply.status}. {reply.detail}".strip())
            elif isinstance(entities := reply.raise_for_status().json(), list):
                found |= {
                    each["urn"]: {name: each[name]["value"] for name in names if name in each} for each in entities
                }
            else:
                raise foreign_reply(reply, "GMS's", "list")
        return found, refused

    def describe(self) -> str:
        """Say which DataHub this is and whose token we hold, which also proves that the token works."""
        self.refuse_frontend()
        found = f"Connected to DataHub {self.version} as {self.account['username']}.".replace("  ", " ")
        return f"{found} Warning: {TOO_OLD.format(self.version)}" if BEFORE_1_0.match(self.version) else found

    @cached_property
    def account(self) -> dict[str, str]:
        """The `urn` and `username` of the token's owner."""
        answer = self.graphql(WHO_AM_I)
        if not answer.data.get("me"):
            raise NeedsPerson(f"DataHub did not say who this token belongs to: {answer.problem}")
        return answer.data["me"]["corpUser"]

    @cached_property
    def version(self) -> str:
        """The server's release, such as "v1.6.0", or an empty string if it does not say."""
        return (self._ask(VERSION, {}).data.get("appConfig") or {}).get("appVersion") or ""

    def json_of(self, reply: Reply, *keys: str, shape: Any = Any) -> dict[str, Any]:
        """Return the body of a success, which GMS marks with one of these keys. HTTP 200 alone proves nothing.

        If the endpoint is to blame for a failure, the error says so.
        """
        try:
            return object_with_any(reply, "GMS's", *keys, shape=shape)
        except NeedsPerson:
            if reply.status != 401:
                self.refuse_frontend()
            raise

    def refuse_frontend(self) -> None:
        """Raise NeedsPerson if the endpoint is DataHub's frontend, which answers GraphQL but takes no writes.

        Only GMS has `noCode` in its /config.
        """
        reply = self.request("GET", "/config")
        if reply.ok and b'"noCode"' not in reply.body:
            raise NeedsPerson(
                f"{self.context.endpoint} is not GMS, DataHub's metadata service. If it is the frontend, set the "
                f"endpoint to {gms_behind(self.context.endpoint)}, or to GMS's own address (usually on port 8080)."
            )

    @cached_property
    def frontend(self) -> str:
        """The address of DataHub's web pages, or an empty string if we cannot tell it."""
        endpoint, given = self.context.endpoint, self.context.settings.frontend_url.rstrip("/")
        if not given and endpoint.endswith("/gms"):
            return endpoint.removesuffix("/gms").removesuffix("/api")
        if not given and endpoint.endswith(":8080") and not urlsplit(endpoint).path:
            return endpoint.removesuffix("8080") + "9002"
        return given

    def page_of(self, dataset_urn: str) -> str:
        return f"{self.frontend}/dataset/{quote(dataset_urn, safe=':(),')}" if self.frontend else ""
