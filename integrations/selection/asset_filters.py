"""The filters that select assets, for their list, the quality report and the bulk actions."""

from collections.abc import Mapping, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet
from django_filters import rest_framework as filters

from integrations.selection import asset_search
from tenants import bulk
from tenants.api.filtering import Selection
from tenants.assets import naming, twins
from tenants.assets.models import AssetLink, AssetQuerySet, DataAsset, FormerName, LinkState
from tenants.ids import as_id
from tenants.quality import review

ALL_ENVS = "all"
ANY_SPELLING = "Case and spaces are ignored"


class AssetFilter(filters.FilterSet):
    name = filters.CharFilter(method="by_name")
    env = filters.CharFilter(method="by_env")
    external_urn = filters.CharFilter(method="by_external_urn")
    datasource = filters.CharFilter(method="by_datasource", label="Its name or id")
    tag = filters.CharFilter(method="by_tag", label=ANY_SPELLING)
    owner_email = filters.CharFilter(method="by_any_spelling", label=ANY_SPELLING)
    domain = filters.CharFilter(method="by_any_spelling", label=ANY_SPELLING)
    column_tag = filters.CharFilter(method="by_column_tag")
    search = filters.CharFilter(method="by_search", label="Words of the name, DATASOURCE:TABLE, or a catalog's id")
    checked_since = filters.IsoDateTimeFilter("checked_at", "gte", label="It was last checked at this time or later")
    checked_before = filters.IsoDateTimeFilter("checked_at", "lt", label="It was last checked before this time")
    abandoned = filters.BooleanFilter(field_name="abandoned_at", lookup_expr="isnull", exclude=True)
    linked = filters.BooleanFilter(method="by_link", label="A catalog was seen to have it, or a person linked it")
    has_twins = filters.BooleanFilter(method="by_twins", label="Another asset is likely the same table")

    class Meta:
        model = DataAsset
        fields = ["status", "overdue", "waived"]

    def by_name(self, assets: QuerySet[DataAsset], _: str, name: str) -> QuerySet[DataAsset]:
        """Match the exact name, or else a former one, so that a script still finds an asset that was renamed."""
        exactly = {"folded_name": naming.fold(name), "name__in": {name, name.translate(naming.PERCENT_ESCAPES)}}
        named = DataAsset.objects.filter(**exactly)
        successor = named.filter(datasource=OuterRef("asset__datasource"), env=OuterRef("asset__env"))
        renamed = FormerName.objects.filter(~Exists(successor), **exactly)
        return assets.filter(id__in=named.values("id").union(renamed.values("asset_id")))

    def by_search(self, assets: AssetQuerySet, _: str, text: str) -> QuerySet[DataAsset]:
        return asset_search.search(assets, text)

    def by_any_spelling(self, assets: QuerySet[DataAsset], field: str, text: str) -> QuerySet[DataAsset]:
        return assets.filter(**{f"{field}__in": asset_search.spellings(field, text)})

    def by_env(self, assets: QuerySet[DataAsset], _: str, env: str) -> QuerySet[DataAsset]:
        return assets.filter(env=naming.spell_env(env))

    def by_external_urn(self, assets: QuerySet[DataAsset], _: str, id: str) -> QuerySet[DataAsset]:
        return assets.filter(id__in=AssetLink.objects.filter(external_id=id).values("asset_id"))

    def by_datasource(self, assets: QuerySet[DataAsset], _: str, name_or_id: str) -> QuerySet[DataAsset]:
        return assets.filter(Q(datasource__name=name_or_id) | Q(datasource__id=as_id(name_or_id)))

    def by_link(self, assets: QuerySet[DataAsset], _: str, wanted: bool) -> QuerySet[DataAsset]:
        links = AssetLink.objects.filter(Q(state=LinkState.CONFIRMED) | Q(by_hand=True), asset=OuterRef("id"))
        return assets.filter(Exists(links) if wanted else ~Exists(links))

    def by_twins(self, assets: QuerySet[DataAsset], _: str, wanted: bool) -> QuerySet[DataAsset]:
        has_twins = Q(id__in=bulk.among(twins.ids_with_twins()))
        return assets.filter(has_twins if wanted else ~has_twins)

    def by_tag(self, assets: QuerySet[DataAsset], _: str, tag: str) -> QuerySet[DataAsset]:
        return assets.filter(tags__overlap=asset_search.spellings("tag", tag))

    def by_column_tag(self, assets: AssetQuerySet, _: str, tag: str) -> QuerySet[DataAsset]:
        return assets.with_column_tag(tag)


def reported_assets(given: Mapping[str, Sequence[str]]) -> QuerySet[DataAsset]:
    """Return the assets of a quality report, which covers production unless the filters name an env."""
    review.catch_up()
    envs = [env for env in given.get("env", ()) if env.strip()] or [naming.DEFAULT_ENV]
    return Selection(AssetFilter(), {**given, "env": [] if ALL_ENVS in map(str.lower, envs) else envs}).rows()
