from copy import deepcopy

from tests.standins.openmetadata import OpenMetadataStandIn
from tests.support.catalogs import ORDERS, Catalog


class OpenMetadata(Catalog):
    """A result's body names no table, so the write that mentions one is the one that creates its case."""

    write_route = "dataQuality/testCases"

    def make_standin(self):
        return OpenMetadataStandIn()

    def add_table(self, name=ORDERS):
        self.standin.add_table(name)

    def status(self, name=ORDERS):
        results = [case["testCaseResult"] for case in self.standin.shown_on(f"pg.{name}") if "testCaseResult" in case]
        if results:
            return "passed" if all(each["testCaseStatus"] == "Success" for each in results) else "failed"
        return None

    def contents(self):
        return deepcopy((self.standin.definitions, self.standin.cases, self.standin.results))

    def delete_badge(self, name=ORDERS):
        for fqn in self._cases_on(name):
            del self.standin.cases[fqn], self.standin.results[fqn]

    def hide_badge(self, name=ORDERS):
        for fqn in self._cases_on(name):
            self.standin.cases[fqn]["deleted"] = True

    def forge_pass(self, name=ORDERS):
        for fqn in self._cases_on(name):
            at = max(self.standin.results[fqn]) + 1000
            self.standin.results[fqn][at] = {"timestamp": at, "testCaseStatus": "Success"}

    def _cases_on(self, name):
        return [case["fullyQualifiedName"] for case in self.standin.shown_on(f"pg.{name}")]
