from copy import deepcopy

from tests.standins.alation import AlationStandIn
from tests.standins.alation.health import HUB_FIELD
from tests.support.catalogs import ORDERS, Catalog


class Alation(Catalog):
    write_route = "/data_quality/"
    datasource_config = {"alation_ds_id": 7}

    def make_standin(self):
        return AlationStandIn()

    def settings(self):
        return {"endpoint": self.standin.url, "config": {"user_id": self.standin.user_id}}

    def credentials(self):
        return {"secrets": {"refresh_token": self.standin.refresh_token}}

    def revoke_credentials(self):
        self.standin.refresh_token += "-renewed"
        self.standin.live_tokens.clear()

    def secrets(self):
        return [self.standin.refresh_token, *self.standin.minted]

    def add_table(self, name=ORDERS):
        self.standin.add_table(name)

    def status(self, name=ORDERS):
        value = self.standin.health(name)
        return value and {"GOOD": "passed", "ALERT": "failed", None: None}[value.value_quality]

    def contents(self):
        return deepcopy((self.standin.health_fields, self.standin.health_values))

    def delete_badge(self, name=ORDERS):
        del self.standin.health_values[HUB_FIELD, self.standin.table(name)["id"]]

    def hide_badge(self, name=ORDERS):
        """Clear the value's status and link, and leave its number."""
        self.standin.value_on(self.standin.table(name)).update(status=None, url=None)

    def forge_pass(self, name=ORDERS):
        self.standin.value_on(self.standin.table(name))["status"] = "GOOD"
