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

    def delete_badge(self, name=ORDERS):
        for urn in self.standin.assertions(dataset_urn(name)):
            self.standin.store.delete(urn)

    def hide_badge(self, name=ORDERS):
        for urn in self.standin.assertions(dataset_urn(name)):
            self.standin.store.put(urn, "status", {"removed": True})

    def forge_pass(self, name=ORDERS, ahead_ms=1000):
        for urn in self.standin.assertions(dataset_urn(name)):
            newest = self.standin.store.series(urn, "assertionRunEvent")[-1]
            forged = {
                "timestampMillis": newest["timestampMillis"] + ahead_ms,
                "messageId": "forged",
                "result": {"type": "SUCCESS", "nativeResults": {}},
            }
            self.standin.store.put(urn, "assertionRunEvent", newest | forged)
