"""Sums up the shares of an asset's validations in the few fields that are stored on the asset."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from tenants.assets.models import AssetStatus, DataAsset
from tenants.quality import verdict
from tenants.quality.check_history import Check, id_of
from tenants.quality.shares import Share, trouble_digest

LAPSED = "lapsed:"  # A digest starts with this if nothing fails but by being overdue.


class Summary(NamedTuple):
    """Each field is the asset's field of that name."""

    status: str
    overdue: bool
    waived: bool
    trouble_digest: str  # It changes with the checks that do not pass, and is empty if there is none.

    @classmethod
    def stored_on(cls, asset: DataAsset) -> Self:
        return cls(*(getattr(asset, name) for name in cls._fields))

    @classmethod
    def of(cls, shares: Collection[Share]) -> Self:
        status = verdict.worst(each.status for each in shares)
        trouble = [each for each in shares if each.trouble_digest]
        digests = [each.trouble_digest for each in trouble]
        prefix = LAPSED if status in verdict.FAILING and not any(each.really_fails for each in trouble) else ""
        return cls(
            AssetStatus.UNKNOWN if status == "skipped" else status,
            overdue=any(each.overdue for each in trouble),
            waived=any(each.waived for each in trouble),
            trouble_digest=prefix + (digests[0] if len(digests) == 1 else trouble_digest(digests)),
        )

    @property
    def has_lapsed(self) -> bool:
        """Whether the asset fails only because checks are overdue."""
        return self.trouble_digest.startswith(LAPSED)

    def is_told_by(self, validation: str, checks: Iterable[Check]) -> bool:
        """Say whether one run names all the trouble that there is, just as it counts now."""
        trouble = (
            (validation, *id_of(each), each["status"], "") for each in checks if each["status"] in verdict.TROUBLE
        )
        return self.trouble_digest == trouble_digest(trouble)

    def store_on(self, asset: DataAsset) -> None:
        vars(asset).update(self._asdict())
