from copy import deepcopy

from tests.standins.dataworld import PROJECT, DataWorldStandIn
from tests.support.catalogs import ORDERS, Catalog


class DataWorld(Catalog):
    write_route = "/insights/"

    def make_standin(self):
        return DataWorldStandIn()

    def settings(self):
        return super().settings() | {"config": {"project": PROJECT}}

    def add_table(self, name=ORDERS):
        """An insight needs no table."""

    def status(self, name=ORDERS):
        insights = [each for each in self.standin.insights() if each.title.endswith(name)]
        assert len(insights) <= 1
        return next((each.description.partition(":")[0].lower() for each in insights if each.description), None)

    def contents(self):
        return deepcopy(self.standin.projects)

    def delete_badge(self, name=ORDERS):
        del self.standin.projects[PROJECT][self.standin.insight_of(name)["id"]]

    def hide_badge(self, name=ORDERS):
        """Leave only the title. The hub's signature goes with the body."""
        self.standin.insight_of(name).update(description="", body={"markdownBody": "Nothing to see."})

    def forge_pass(self, name=ORDERS):
        self.standin.insight_of(name)["description"] = "PASSED: 2 of 2 checks passed (100%)"
