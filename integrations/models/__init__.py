"""The public schema's record of catalogs and of the work for them. Always filter these by organization."""

from integrations.models.deliveries import Delivery, DeliveryKind, DeliveryStatus, LedgerEntry, Placement, Purpose
from integrations.models.integrations import CatalogIntegration, Direction, IntegrationState, Lane
from integrations.models.runs import RunLog, RunScratch, RunStatus, SyncRun

__all__ = [
    "CatalogIntegration",
    "Delivery",
    "DeliveryKind",
    "DeliveryStatus",
    "Direction",
    "IntegrationState",
    "Lane",
    "LedgerEntry",
    "Placement",
    "Purpose",
    "RunLog",
    "RunScratch",
    "RunStatus",
    "SyncRun",
]
