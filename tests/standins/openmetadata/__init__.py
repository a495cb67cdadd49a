"""A small OpenMetadata, with the traps that the real one's source shows. A new bot may not write tests."""

import re
from urllib.parse import unquote

from tests.standins.openmetadata.quality import Quality
from tests.standins.openmetadata.schemas import judge
from tests.standins.openmetadata.tables import Tables
from tests.standins.openmetadata.wire import ApiError
from tests.standins.server import Response, StandIn

OPERATIONS = {
    "table": ["ViewAll", "ViewTests", "CreateTests", "EditTests", "EditTags"],
    "testCase": ["ViewAll", "Create", "Delete"],
    "testDefinition": ["ViewAll", "Create", "EditAll"],
}
DEFAULT_RIGHTS = {("table", "ViewTests"), ("table", "EditTags"), *((resource, "ViewAll") for resource in OPERATIONS)}
WRITING_RIGHTS = {
    ("table", "CreateTests"),
    ("table", "EditTests"),
    ("testCase", "Delete"),
    ("testDefinition", "Create"),
}
OWNERS_RULE = {
    "name": "Owner",
    "effect": "allow",
    "operations": ["All"],
    "resources": ["all"],
    "condition": "isOwner()",
}
ROUTES = {
    "GET /users/loggedInUser": "get_account",
    "GET /permissions/(table|testCase|testDefinition)": "get_permissions",
    "GET /(user|team)s/([^/]+)": "get_owner",
    "GET /services/databaseServices": "list_services",
    "GET /databases": "list_databases",
    "GET /databaseSchemas": "list_schemas",
    "GET /tables": "list_tables",
    "GET /tables/name/([^/]+)": "get_table",
    "GET /dataQuality/testDefinitions/name/([^/]+)": "get_definition",
    "PUT /dataQuality/testDefinitions": "put_definition",
    "GET /dataQuality/testCases": "list_cases",
    "PUT /dataQuality/testCases": "put_case",
    "GET /dataQuality/testCases/([^/]+)": "get_case",
    "DELETE /dataQuality/testCases/([^/]+)": "delete_case",
    "POST /dataQuality/testCases/testCaseResults/([^/]+)": "post_result",
}


class OpenMetadataStandIn(Tables, Quality, StandIn):
    def __init__(self, token="openmetadata-token", rights=DEFAULT_RIGHTS | WRITING_RIGHTS):
        super().__init__()
        self.token, self.rights = token, set(rights)
        self.version = "1.12.4"
        self.is_bot = True  # Otherwise the token is a person's, for whom some things are masked.
        self.largest_page = 1_000_000

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def handle(self, request):
        try:
            answer = self._route(request)
        except ApiError as error:
            return Response({"code": error.status, "message": error.message}, error.status)
        return answer if isinstance(answer, Response) else Response(answer)

    def require(self, *any_of):
        if self.rights.isdisjoint(any_of):
            raise ApiError(
                403, f"Principal: CatalogPrincipal{{name='hub-bot'}} operations [{any_of[0][1]}] not allowed"
            )

    def get_account(self, query):
        return {"name": "hub-bot" if self.is_bot else "jane", "isBot": self.is_bot, "isAdmin": False}

    def get_permissions(self, query, resource):
        """What is not granted is still allowed to an owner."""
        for_owners = {"access": "conditionalAllow", "rule": OWNERS_RULE}
        permissions = [
            {"operation": operation} | ({"access": "allow"} if (resource, operation) in self.rights else for_owners)
            for operation in OPERATIONS[resource]
        ]
        body = {"resource": resource, "permissions": permissions}
        return judge("entity/policies/accessControl/resourcePermission", body)

    def _route(self, request):
        if request.path == "/api/v1/system/version":
            return {"version": self.version}
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise ApiError(401, "Not Authorized! Invalid token")
        for route, handler in ROUTES.items():
            if found := re.fullmatch(route.replace(" ", " /api/v1"), f"{request.method} {request.path}"):
                query = {name: value for name, [value] in request.query.items()}
                return getattr(self, handler)(request.json() if request.body else query, *map(unquote, found.groups()))
        raise ApiError(404, "HTTP 404 Not Found")
