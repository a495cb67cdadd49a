"""The public schema's record of catalogs and of the work for them. Always filter these by organization."""

from integrations.models.deliveries import Delivery, DeliveryKind, DeliveryStatus, Purpose, StoreEntry
from integrations.models.health import Health, IntegrationState
from integrations.models.integrations import CatalogIntegration, Direction
from integrations.models.lanes import Lane
from integrations.models.placements import Finding, Placement
from integrations.models.runs import RunLog, RunScratch, RunStatus, SyncRun

__all__ = [
    "CatalogIntegration",
    "Delivery",
    "DeliveryKind",
    "DeliveryStatus",
    "Direction",
    "Finding",
    "Health",
    "IntegrationState",
    "Lane",
    "Placement",
    "Purpose",
    "RunLog",
    "RunScratch",
    "RunStatus",
    "StoreEntry",
    "SyncRun",
]
