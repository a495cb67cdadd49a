"""Keeps edges on an asset that a person renames or moves. Every other change of name leaves a former name."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from tenants.assets import naming
from tenants.assets.datasources import Datasources
from tenants.assets.models import DataAsset
from tenants.assets.signals import asset_renaming
from tenants.lineage.edges import Report, Source, StoredName, replace_edges
from tenants.lineage.matching import Table, match
from tenants.lineage.models import Edge, Target


@receiver(asset_renaming)
def rename_in_edges(asset: DataAsset, **_: Any) -> None:
    """Give the asset's new name to the edges that mean it alone. A catalog's edges follow its link instead."""
    stored = DataAsset.objects.slim().get(id=asset.id)
    old_names = [stored.folded_name, *stored.former_names.values_list("folded_name", flat=True)]
    alike = {"folded_table__in": set(map(naming.last_part, old_names)), "catalog_id": ""}
    edges, targets = _names_of(Edge.objects.filter(**alike)), _names_of(Target.objects.filter(**alike))
    tables, new = match({*edges.values(), *targets.values()}, Datasources()), StoredName.exactly(*asset.key)
    meant = {name for name, its in tables.items() if its == [Table.of(asset)]}

    Edge.objects.filter(id__in=[id for id, name in edges.items() if name in meant]).update(**new._asdict())
    # A target's id comes from its name, so these are reported anew.
    moving = Target.objects.filter(id__in=[id for id, name in targets.items() if name in meant])
    reports = [
        Report(Source(each.source_kind, each.source_name), new, _names_of(each.edges.all()).values(), each.reported_at)
        for each in moving
    ]
    moving.delete()
    replace_edges(reports)


def _names_of(rows: QuerySet[Any]) -> dict[object, StoredName]:
    return {id: StoredName(*name) for id, *name in rows.values_list("id", *StoredName._fields)}
