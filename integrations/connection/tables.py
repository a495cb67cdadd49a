"""Turns datasources and assets into the plain data that connectors see."""

from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from integrations.connectors.base import Discoverer, Source, Table
from integrations.models import CatalogIntegration, DeliveryKind, DeliveryStatus
from tenants import bulk
from tenants.assets import naming
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, DataAsset, Datasource, LinkState, asset_page
from tenants.quality.verdict import Policy


def policy_of(integration: CatalogIntegration | None) -> Policy:
    """Return how strictly checks are judged for this integration, or for the hub itself."""
    return Policy(warnings_fail=integration.settings.warnings_fail) if integration else Policy()


def source_of(datasource: Datasource) -> Source:
    return Source(datasource.id, datasource.name, datasource.platform, datasource.config)


def table_of(integration: CatalogIntegration, asset: DataAsset, source: Source, link: AssetLink | None = None) -> Table:
    linked = link.external_id if link and link.holds else ""
    catalog_id = catalog_obj_id(integration, asset.catalog_config) or linked
    return Table(
        asset_id=asset.id,
        source=source,
        name=naming.unescaped(asset.name),
        env=asset.env,
        legacy_suite_id=asset.legacy_suite_id,
        config=asset.catalog_config,
        hub_url=asset_page(integration.organization, asset.id),
        catalog_id=catalog_id,
        confirmed=link is not None and link.state == LinkState.CONFIRMED and link.external_id == catalog_id,
        catalog_name=link.name if link and link.external_id == catalog_id else "",
    )


def tables_of(integration: CatalogIntegration, assets: Iterable[DataAsset]) -> dict[UUID, Table]:
    by_id = {asset.id: asset for asset in assets}
    sources = {datasource.id: source_of(datasource) for datasource in Datasources().all}
    links = {link.asset_id: link for link in links_of(integration, by_id)}
    return {
        id: table_of(integration, asset, sources[asset.datasource_id], links.get(id)) for id, asset in by_id.items()
    }


def tables_of_deleted_assets(
    integration: CatalogIntegration, asset_ids: Collection[UUID], *statuses: DeliveryStatus
) -> dict[UUID, Table]:
    """Return the tables that these assets' retractions remember, of those that have one of the statuses."""
    retractions = integration.deliveries.filter(asset_id__in=asset_ids, kind=DeliveryKind.RETRACT, status__in=statuses)
    snapshots = retractions.values_list("asset_id", "snapshot") if asset_ids else ()
    return {id: _from_snapshot(snapshot) for id, snapshot in snapshots if snapshot}


def links_of(integration: CatalogIntegration, asset_ids: Iterable[UUID]) -> Iterable[AssetLink]:
    links = AssetLink.objects.filter(kind=integration.kind, asset_id__in=bulk.among(asset_ids))
    return links.defer("catalog_metadata", "mentions")


def catalog_obj_id(integration: CatalogIntegration, catalog_config: dict[str, Any]) -> str:
    """Return the id that an asset is pinned to in this catalog, if any.

    Several catalogs share the setting, so it counts only for the one whose ids have its form.
    """
    given, connector_class = catalog_config.get("catalog_obj_id", "").lower(), integration.connector_class
    if not (given and issubclass(connector_class, Discoverer) and connector_class.uses_catalog_obj_id):
        return ""
    try:
        connector_class.check_id(given)
    except ValueError:
        return ""
    return given


def _from_snapshot(snapshot: dict[str, Any]) -> Table:
    source: dict[str, Any] = snapshot["source"] | {"id": UUID(snapshot["source"]["id"])}
    table: dict[str, Any] = snapshot | {"asset_id": UUID(snapshot["asset_id"]), "source": Source(**source)}
    return Table(**table)
