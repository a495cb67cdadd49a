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
        return insights[0].description.partition(":")[0].lower() if insights else None

    def contents(self):
        return deepcopy(self.standin.projects)
