"""Counts assets by their status, for each domain, owner, datasource or tag."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import Count, F, Func, QuerySet, TextField, Value
from django.db.models.functions import NullIf

from tenants.assets.models import AssetStatus, DataAsset
from tenants.reporting.csv_files import Sheet

GROUPINGS: dict[str, F | Func] = {
    "domain": NullIf("domain", Value(""), output_field=TextField()),
    "owner": NullIf("owner_email", Value(""), output_field=TextField()),
    "datasource": F("datasource__name"),
    # An asset counts under each of its tags, and under null if it has none.
    "tag": Func("tags", template="unnest(coalesce(nullif(%(expressions)s, '{}'), '{NULL}'))", output_field=TextField()),
}
DEFAULT_GROUPING = "domain"


class Group(NamedTuple):
    name: str | None
    assets: int
    checked: int
    passed: int
    warned: int
    failed: int
    errored: int
    unknown: int
    overdue: int
    waived: int

    @property
    def failing(self) -> int:
        return self.failed + self.errored

    @property
    def percent_checked(self) -> int:
        """This rounds down, so that 100 means every asset."""
        return 100 * self.checked // self.assets if self.assets else 0


def groups_of(assets: QuerySet[DataAsset], group_by: str) -> list[Group]:
    """Return the groups by name, with the assets that have none last."""
    rows = _tally(assets.annotate(group=GROUPINGS[group_by]), "group").order_by("group")
    return [_group(name, (row[1:] for row in its_rows)) for name, its_rows in groupby(rows, itemgetter(0))]


def total_of(assets: QuerySet[DataAsset]) -> Group:
    return _group(None, _tally(assets))


def _tally(assets: QuerySet[Any], *keys: str) -> QuerySet[Any, Any]:
    """Count the assets of each kind. PostgreSQL does that twice as fast as a filtered count for each figure."""
    return assets.order_by().values_list(*keys, "status", "overdue", "waived").annotate(count=Count("*"))


def _group(name: str | None, tally: Iterable[tuple[str, bool, bool, int]]) -> Group:
    counts: Counter[str] = Counter()
    for status, overdue, waived, count in tally:
        counts.update({status: count, "assets": count, "overdue": overdue * count, "waived": waived * count})
    counts["checked"] = counts["assets"] - counts[AssetStatus.UNKNOWN]
    return Group(name, *(counts[figure] for figure in Group._fields[1:]))


def group_sheet(groups: list[Group], group_by: str) -> Sheet:
    return Sheet(f"quality-by-{group_by}", Group._fields, [groups])
