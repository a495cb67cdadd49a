from copy import deepcopy

from tests.standins.datahub import DataHubStandIn
from tests.standins.datahub.reads import dataset_urn
from tests.support.catalogs import ORDERS, Catalog


class DataHub(Catalog):
    write_route = "ingestProposal"

    def make_standin(self):
        return DataHubStandIn(token="datahub-token")

    def add_table(self, name=ORDERS):
        self.standin.add_dataset(name)

    def status(self, name=ORDERS):
        return {"PASS": "passed", "FAIL": "failed", None: None}[self.standin.health(dataset_urn(name))]

    def contents(self):
        return deepcopy((self.standin.aspects, self.standin.timeseries))
