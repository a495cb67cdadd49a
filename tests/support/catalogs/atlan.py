from copy import deepcopy

from tests.standins.atlan import AtlanStandIn
from tests.support.catalogs import ORDERS, Catalog


class Atlan(Catalog):
    """Signs in with an OAuth client, so that there are minted tokens to keep secret too."""

    write_route = "entity/bulk"

    def make_standin(self):
        self.guids = {}
        return AtlanStandIn()

    def settings(self):
        return super().settings() | {"config": {"client_id": self.standin.client["clientId"]}}

    def credentials(self):
        return {"secrets": {"client_secret": self.standin.client["clientSecret"]}}

    def revoke_credentials(self):
        self.standin.client["clientSecret"] += "-renewed"
        self.standin.minted.clear()

    def secrets(self):
        return super().secrets() + self.standin.minted

    def add_table(self, name=ORDERS):
        self.guids[name] = self.standin.add_table(name.upper())

    def mention_of(self, name):
        return self.guids[name]

    def status(self, name=ORDERS):
        result = self.standin.read_back(self.guids[name]).asset_d_q_result
        return result and {"PASS": "passed", "FAIL": "failed"}[result.value]

    def contents(self):
        return deepcopy((self.standin.entities, self.standin.sets))

    def delete_badge(self, name=ORDERS):
        table = self.standin.entities[self.guids[name]]
        table["attributes"] |= {"assetDQResult": None, "assetExternalDQScoreValue": None}
        table["businessAttributes"].clear()

    def hide_badge(self, name=ORDERS):
        """Clear the quality status, and leave the score and the set."""
        self.standin.entities[self.guids[name]]["attributes"]["assetDQResult"] = None

    def forge_pass(self, name=ORDERS):
        self.standin.entities[self.guids[name]]["attributes"]["assetDQResult"] = "PASS"
