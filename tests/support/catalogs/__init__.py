"""Each publishing connector's catalog, behind one face, for the tests that hold for them all.

A connector joins with a module here that is named after its kind and has one subclass of `Catalog`.
"""

import importlib
import math
import pkgutil

ORDERS = "shop.public.orders"
KINDS = sorted(module.name for module in pkgutil.iter_modules(__path__))


class Catalog:
    """A table is known by its name in the datasource `warehouse`, of type postgres."""

    write_route: str  # a part of the target of every request that writes a status
    datasource_config = {}

    def __init__(self):
        self.standin = self.make_standin()

    def __enter__(self):
        self.standin.__enter__()
        return self

    def __exit__(self, *error):
        self.standin.__exit__(*error)

    def make_standin(self):
        raise NotImplementedError

    def settings(self):
        """The integration's `endpoint`, and any `config`."""
        return {"endpoint": self.standin.url}

    def credentials(self):
        """The `auth_token` or `secrets` that the catalog takes now."""
        return {"auth_token": self.standin.token}

    def revoke_credentials(self):
        """From now on the catalog refuses them, and whatever was minted from them, and `credentials` has new ones."""
        self.standin.token += "-renewed"

    def secrets(self):
        """Every text that must not leak, with the tokens that were minted so far."""
        credentials = self.credentials()
        return list(filter(None, [credentials.get("auth_token"), *credentials.get("secrets", {}).values()]))

    def add_table(self, name=ORDERS):
        raise NotImplementedError

    def refuse_writes_to(self, name):
        """Until `standin.recover()`, a request that writes to this table is refused whole."""
        self.standin.fail(400, times=math.inf, route=self.write_route, containing=self.mention_of(name))

    def mention_of(self, name):
        """Text that is in the body of every write to this table, and of no other."""
        return name

    def status(self, name=ORDERS):
        """What a reader sees, by the vendor's SDK if there is one: "passed", "failed", or None for nothing."""
        raise NotImplementedError

    def contents(self):
        """A copy of all that we have written, in which a duplicate would show."""
        raise NotImplementedError

    def delete_badge(self, name=ORDERS):
        """Remove the badge, as a person or a restored backup would."""
        raise NotImplementedError

    def hide_badge(self, name=ORDERS):
        """Do the catalog's nearest thing to a soft delete."""
        raise NotImplementedError

    def forge_pass(self, name=ORDERS):
        """Make a failing badge show green."""
        raise NotImplementedError

    def connect(self, api):
        """Add the integration, and return it."""
        return api.create("catalog-integrations", kind=self.kind, **self.settings(), **self.credentials())

    @property
    def kind(self):
        return type(self).__module__.rpartition(".")[2]


def catalog_of(kind):
    module = importlib.import_module(f"{__name__}.{kind}")
    [own] = (each for each in Catalog.__subclasses__() if each.__module__ == module.__name__)
    return own()
