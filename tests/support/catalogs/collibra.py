from tests.standins.collibra import IMPORT, CollibraStandIn
from tests.standins.collibra.model import RULEBOOK, SALES
from tests.support.catalogs import ORDERS, Catalog


class Collibra(Catalog):
    write_route = IMPORT

    def make_standin(self):
        return CollibraStandIn()

    def settings(self):
        scope = [{"domain_id": SALES, "datasource": "warehouse", "databases": ["shop"]}]
        config = {"client_id": self.standin.client_id, "scope": scope, "quality_domain_id": RULEBOOK}
        return {"endpoint": self.standin.url, "config": config}

    def credentials(self):
        return {"secrets": {"client_secret": self.standin.client_secret}}

    def revoke_credentials(self):
        self.standin.client_secret += "-renewed"
        self.standin.live_tokens.clear()

    def secrets(self):
        return [self.standin.client_secret, *self.standin.minted]

    def add_table(self, name=ORDERS):
        self.standin.add_table(name)

    def status(self, name=ORDERS):
        metric = self.standin.metric_of(name)
        result = metric.value("Result") if metric and metric.status != "Obsolete" else None
        return {True: "passed", False: "failed", None: None}[result]

    def contents(self):
        return self.standin.contents()

    def delete_badge(self, name=ORDERS):
        self.standin.delete(self.standin.metric_of(name))

    def hide_badge(self, name=ORDERS):
        self.standin.metric_of(name).status = "Obsolete"

    def forge_pass(self, name=ORDERS):
        self.standin.metric_of(name).set(Result=True)
