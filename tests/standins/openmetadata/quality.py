"""Test definitions, test cases, their results and the incidents that failures open."""

import re
from uuid import uuid4

from tests.standins.openmetadata.schemas import judge
from tests.standins.openmetadata.wire import ApiError, fqn, is_included, not_found, page, reference, with_fields
from tests.standins.server import Response

LINK = re.compile(r"<#E::table::([^<>|]+?)(?:::columns::([^<>|]+))?>")
CASE_FIELDS = {"testCaseResult", "testDefinition", "testSuite"}


class Quality:
    def __init__(self):
        super().__init__()
        self.definitions = {}  # by name
        self.cases = {}  # by FQN
        self.results = {}  # by the case's FQN, each by its timestamp
        self.incidents = []  # the FQN of the case of each that is open

    def add_case(self, table, name, status=None, column=None, at=1_790_000_000_000, **more):
        """Another tool's case. Returns its FQN."""
        link = f"<#E::table::{table}::columns::{column}>" if column else f"<#E::table::{table}>"
        case = self._store_case({"name": name, "entityLink": link, "testDefinition": "tableCustomSQLQuery", **more})
        if status:
            self.results[case["fullyQualifiedName"]][at] = {"timestamp": at, "testCaseStatus": status}
        return case["fullyQualifiedName"]

    def shown_on(self, table):
        """The cases on the table's Data Quality tab, each with its newest result."""
        live = (each for each in self.cases.values() if not each["deleted"])
        return [self._with_result(each) for each in live if _parse(each["entityLink"])[0] == table]

    def get_definition(self, query, name):
        if name not in self.definitions:
            raise not_found("testDefinition", name)
        return self.definitions[name]

    def put_definition(self, body):
        _closed(body, {"name", "entityType", "testPlatforms"}, {"displayName", "description"})
        judge("api/tests/createTestDefinition", body)
        exists = body["name"] in self.definitions
        self.require(("testDefinition", "EditAll" if exists else "Create"))
        self.definitions[body["name"]] = body | {"id": str(uuid4())}
        return Response(self.definitions[body["name"]], 200 if exists else 201)

    def list_cases(self, query):
        """With `includeAllTests` the filter is SQL's LIKE, in which an underscore stands for any character."""
        table, _ = _parse(query["entityLink"])
        if table not in self.tables:
            raise not_found("table", table)
        self.require(("table", "ViewTests"))
        below = re.escape(table).replace("_", ".") + r"\..*" if query.get("includeAllTests") == "true" else "(?!)"
        cases = (each for each in self.cases.values() if re.fullmatch(f"{re.escape(table)}|{below}", each["entityFQN"]))
        listed = page(cases, query, self.largest_page)
        return listed | {"data": [self._read(case, query) for case in listed["data"]]}

    def get_case(self, query, id):
        return self._read(self._by_id(id, query), query)

    def put_case(self, body):
        _closed(body, {"name", "entityLink", "testDefinition"}, {"displayName", "description"})
        judge("api/tests/createTestCase", body)
        table, column = _parse(body["entityLink"])
        before = self.cases.get(_case_fqn(body))
        self.require(*[("table", "EditTests")] if before else [("table", "CreateTests"), ("testCase", "Create")])
        columns = self.get_table({"include": "all", "fields": "columns"}, table)["columns"]
        if (self.get_definition({}, body["testDefinition"])["entityType"] == "COLUMN") != bool(column):
            raise ApiError(400, "Column test case must have a field name and an array field name in the entity link.")
        if column and column not in [each["name"] for each in columns]:
            raise ApiError(400, f"Invalid column name {column}")
        # A bot's PUT brings a deleted case back, and leaves a description as it is.
        kept = {name: before[name] for name in ("id", "description") if name in before} if before else {}
        return Response(self._store_case(body | kept), 200 if before else 201)

    def delete_case(self, query, id):
        case = self._by_id(id, query)
        self.require(("testCase", "Delete"))
        if query.get("recursive") != "true" and case["fullyQualifiedName"] in self.incidents:
            raise ApiError(400, "testCase is not empty")
        case["deleted"] = True
        return case

    def post_result(self, body, name):
        """A deleted case takes results too."""
        _closed(body, {"timestamp", "testCaseStatus", "testResultValue"}, {"result", "passedRows", "failedRows"})
        judge("api/tests/createTestCaseResult", body)
        if body["testCaseStatus"] not in ("Success", "Failed", "Aborted", "Queued"):
            raise ApiError(400, "Invalid request format")
        if len(str(body["timestamp"])) < 12:
            raise ApiError(400, f"Timestamp {body['timestamp']} is not valid, it should be in milliseconds since epoch")
        if name not in self.cases:
            raise not_found("testCase", name)
        self.require(("table", "EditTests"))
        if body["testCaseStatus"] == "Failed" and name not in self.incidents:  # Even a repeat opens one.
            self.incidents.append(name)
        if body["timestamp"] in self.results[name]:
            raise ApiError(409, "Entity already exists")
        self.results[name][body["timestamp"]] = body
        return Response(body, 201)

    def _store_case(self, body):
        table, column = _parse(body["entityLink"])
        case = {"id": str(uuid4())} | body
        case |= {
            "fullyQualifiedName": _case_fqn(body),
            "entityFQN": f"{table}.{column}" if column else table,
            "testDefinition": reference("testDefinition", body["testDefinition"]),
            "testSuite": reference("testSuite", f"{table}.testSuite"),
            "deleted": False,
        }
        self.cases[_case_fqn(body)] = judge("tests/testCase", case)
        self.results.setdefault(_case_fqn(body), {})
        return case

    def _by_id(self, id, query):
        for case in self.cases.values():
            if case["id"] == id and is_included(case, query):
                return case
        raise not_found("testCase", id)

    def _with_result(self, case):
        results = self.results[case["fullyQualifiedName"]]
        return case | ({"testCaseResult": results[max(results)]} if results else {})

    def _read(self, case, query):
        table, column = _parse(case["entityLink"])
        tags = [tag for each in self.tables[table]["columns"] if each["name"] == column for tag in each.get("tags", ())]
        if not self.is_bot and any(tag["tagFQN"] == "PII.Sensitive" for tag in tags):
            return with_fields(case | {"name": f"{case['name']} [MASKED]"}, query, CASE_FIELDS)
        return with_fields(self._with_result(case), query, CASE_FIELDS)


def _parse(link):
    if not (parsed := LINK.fullmatch(link)):
        raise ApiError(400, f"Entity link was not found in {link}")
    return parsed.groups()


def _case_fqn(body):
    return ".".join(filter(None, [*_parse(body["entityLink"]), fqn(body["name"])]))


def _closed(body, required, optional):
    if not required <= body.keys() <= required | optional:
        raise ApiError(400, "Invalid request format")
