"""GraphQL, answered by the name of the query. The end-to-end tests check the queries themselves on a real schema."""

from tests.standins.server import Response


def dataset_urn(name="shop.public.orders", platform="postgres", env="PROD"):
    from datahub.emitter.mce_builder import make_dataset_urn

    return make_dataset_urn(platform, name, env)


class Reads:
    def __init__(self):
        self.datasets = {}  # by URN, each as GraphQL would give it
        self.unlisted = set()  # they exist, but the search index does not have them
        self.unreadable = set()  # their owners fail to load

    def add_dataset(
        self, name="shop.public.orders", platform="postgres", env="PROD", *, description=None, edited=None, owners=(),
        tags=(), domain=None, removed=False,
    ):  # fmt: skip
        """`owners` are e-mail addresses, or None for an owner who has none."""
        urn = dataset_urn(name, platform, env)
        self.datasets[urn] = {
            "urn": urn,
            "exists": True,
            "status": {"removed": removed},
            "properties": {"description": description},
            "editableProperties": {"description": edited},
            "ownership": {"owners": [{"owner": {"properties": {"email": email}}} for email in owners]},
            "tags": {"tags": [{"tag": _named("tag", tag)} for tag in tags]},
            "domain": domain and {"domain": _named("domain", domain)},
        }
        return urn

    def handle_read(self, request):
        if request.path != "/api/graphql":
            return None
        body = request.json()
        if "scrollAcrossEntities" in body["query"]:
            return self._scroll(**body["variables"])
        if "entities(" in body["query"]:
            urns = body["variables"]["urns"]
            entities, errors = self._load(urns, ["entities"], "ownership" in body["query"])
            return Response({"data": {"entities": entities}, "errors": errors})
        return Response({"data": {"me": {"corpUser": {"username": "hub"}}, "appConfig": {"appVersion": "v1.6.0"}}})

    def _scroll(self, scrollId, count):
        listed = (
            urn for urn, each in self.datasets.items() if not each["status"]["removed"] and urn not in self.unlisted
        )
        urns = sorted(urn for urn in listed if urn > (scrollId or ""))[:count]
        entities, errors = self._load(urns, ["scrollAcrossEntities", "searchResults"], True)
        page = {
            "searchResults": [{"entity": each} for each in entities],
            "nextScrollId": urns[-1] if len(urns) == count else None,
        }
        return Response({"data": {"scrollAcrossEntities": page}, "errors": errors})

    def _load(self, urns, path, with_owners):
        entities, errors = [], []
        for index, urn in enumerate(urns):
            entities.append(self.datasets.get(urn, {"urn": urn, "exists": False}))
            if with_owners and urn in self.unreadable:
                entities[-1] = {**entities[-1], "ownership": None}
                errors.append({"message": "Failed to load owners", "path": [*path, index, "ownership"]})
        return entities, errors


def _named(kind, name):
    return {"urn": f"urn:li:{kind}:{name.encode().hex()}", "properties": {"name": name}}
