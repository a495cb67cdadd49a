"""Keeps an API token to the envs, datasources and name prefixes that it may write to.

No service has to remember this. Whoever changes an asset locks it first, and whoever names one proposes it first, and
both steps ask here. So the limits hold for the asset that is written, whichever name, rewrite or id led to it.
Routes that write anything but tables are closed to a limited token by `tenants.api.authentication.WithinLimits`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.dispatch import receiver

from tenants.actors import current_token
from tenants.assets import naming
from tenants.assets.signals import assets_proposed

if TYPE_CHECKING:
    from tenants.assets.models import DataAsset, Datasource


class OutsideLimits(PermissionDenied):
    def __init__(self, what: str) -> None:
        super().__init__(f"This token is kept to certain tables, and may not {what}. /api/v1/me shows its limits.")


@dataclass(frozen=True)
class Limits:
    """What a token may write to. An empty list allows everything."""

    envs: tuple[str, ...] = ()
    datasource_ids: tuple[UUID, ...] = ()
    folded_prefixes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.envs or self.datasource_ids or self.folded_prefixes)

    def allow(self, datasource_id: UUID, env: str, name: str) -> bool:
        """Say whether the token may write to this table. The arguments are an asset's `key`."""
        has_prefix = not self.folded_prefixes or naming.fold(name).startswith(self.folded_prefixes)
        return has_prefix and self._allow_place(datasource_id, env)

    def require(self, assets: Iterable["DataAsset"]) -> None:
        for asset in assets if self else ():
            if not self.allow(*asset.key):
                raise OutsideLimits(f"write to {asset} in {asset.datasource} ({asset.env})")

    def require_place(self, datasource: "Datasource", env: str) -> None:
        if not self._allow_place(datasource.id, env):
            raise OutsideLimits(f"write to {datasource} ({env})")

    def _allow_place(self, datasource_id: UUID, env: str) -> bool:
        return (not self.envs or env in self.envs) and (not self.datasource_ids or datasource_id in self.datasource_ids)


def current_limits() -> Limits:
    """Return the limits of the token that is acting. People and the hub itself have none."""
    if (token := current_token()) is None:
        return Limits()
    return Limits(tuple(token.envs), tuple(token.datasource_ids), tuple(map(naming.fold, token.name_prefixes)))


@receiver(assets_proposed)
def _on_proposed(assets: Iterable["DataAsset"], **_: Any) -> None:
    current_limits().require(assets)
