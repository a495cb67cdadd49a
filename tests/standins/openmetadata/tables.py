"""Services, databases, schemas, tables and their owners."""

from uuid import uuid4

from tests.standins.openmetadata.schemas import judge
from tests.standins.openmetadata.wire import fqn, is_included, not_found, page, reference, with_fields


def column(name, **more):
    return {"name": name, "dataType": "VARCHAR", **more}


def label(tag_fqn, source="Classification", **more):
    return {"tagFQN": tag_fqn, "source": source, "labelType": "Manual", "state": "Confirmed", **more}


class Tables:
    def __init__(self):
        super().__init__()
        self.tables, self.services, self.databases, self.schemas = {}, {}, {}, {}  # by FQN
        self.owners = {}  # by id

    def add_table(self, name="shop.public.orders", service="pg", service_type="Postgres", **fields):
        """`name` is dotted, or a list of its three parts. Returns the FQN."""
        database, schema, table = name.split(".") if isinstance(name, str) else name
        self.services[fqn(service)] = _entity(service, serviceType=service_type)
        self.databases[fqn(service, database)] = _entity(service, database)
        self.schemas[fqn(service, database, schema)] = _entity(service, database, schema)
        fields = {"columns": [column("id"), column("email")], "serviceType": service_type, "deleted": False, **fields}
        added = judge("entity/data/table", _entity(service, database, schema, table, **fields))
        self.tables[added["fullyQualifiedName"]] = added
        return added["fullyQualifiedName"]

    def add_owner(self, name, email=None, kind="user"):
        """Returns the reference that a table has, which lacks the address."""
        owner = reference(kind, name)
        self.owners[owner["id"]] = owner | ({"email": email} if email else {})
        return owner

    def get_owner(self, query, kind, id):
        if self.owners.get(id, {}).get("type") != kind:
            raise not_found(kind, id)
        return self.owners[id] | ({"email": "********@masked.com"} if kind == "user" and not self.is_bot else {})

    def list_services(self, query):
        return page(self.services.values(), query, self.largest_page)

    def list_databases(self, query):
        return self._page_below(query.get("service"), self.databases, query)

    def list_schemas(self, query):
        return self._page_below(query.get("database"), self.schemas, query)

    def list_tables(self, query):
        listed = self._page_below(query.get("databaseSchema"), self.tables, query)
        return listed | {"data": [self._shown(table, query) for table in listed["data"]]}

    def get_table(self, query, name):
        """Names are hashed, so their case counts."""
        if name not in self.tables or not is_included(self.tables[name], query):
            raise not_found("table", name)
        return self._shown(self.tables[name], query)

    def _page_below(self, parent, entities, query):
        below = (each for name, each in entities.items() if not parent or name.startswith(f"{parent}."))
        return page(below, query, self.largest_page)

    def _shown(self, table, query):
        domains = "domain" if self.version.startswith("1.8.") else "domains"
        if domains == "domain" and "domains" in table:
            table = {name: value for name, value in table.items() if name != "domains"} | {domains: table["domains"][0]}
        shown = with_fields(table, query, {"columns", "tags", "owners", domains, "lifeCycle", "testSuite", "extension"})
        if "columns" in shown and "tags" not in query["fields"]:
            shown["columns"] = [each | {"tags": []} for each in shown["columns"]]
        return shown


def _entity(*parts, **fields):
    return {"id": str(uuid4()), "name": parts[-1], "fullyQualifiedName": fqn(*parts), **fields}
