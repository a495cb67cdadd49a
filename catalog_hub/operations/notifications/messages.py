"""Words the message on some tables that all had the same event. Each root cause comes with what lies behind it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from more_itertools import map_reduce

from catalog_hub.operations.models import TableChange, TableEvent
from catalog_hub.operations.notifications.causes import Surroundings
from tenants.assets.models import DataAsset, asset_page
from tenants.assets.naming import DEFAULT_ENV
from tenants.models import Organization
from tenants.quality.readers.values import listing

MAX_LINES = 20
MAX_LISTED_ASSETS = 1000


class Table(NamedTuple):
    asset: DataAsset
    change: TableChange
    behind: UUID | None = None  # Its root cause, if that is another of the message's tables.

    def __str__(self) -> str:
        return self.asset.name if self.asset.env == DEFAULT_ENV else f"{self.asset.name} ({self.asset.env})"


def with_root_causes(tables: Sequence[Table], surroundings: Surroundings) -> list[Table]:
    roots = surroundings.root_causes([each.asset for each in _causes_and_skipped(tables)[0]])
    return [each._replace(behind=roots.get(each.asset.id)) for each in tables]


def headline(tables: Sequence[Table]) -> str:
    event = tables[0].change.event
    if event == TableEvent.RECOVERED:
        waived, fixed = ([each for each in tables if each.change.waived == is_waived] for is_waived in (True, False))
        parts = [_sentence(fixed, "has recovered", "have recovered"), _sentence(waived, "is waived", "are waived")]
    else:
        causes, skipped = _causes_and_skipped(tables)
        roots = [each for each in causes if not each.behind]
        parts = [_sentence(roots, f"is {event}", f"are {event}")]
        if behind := len(causes) - len(roots):
            parts.append(f"so {'is' if behind == 1 else 'are'} {behind:,} more downstream")
        if skipped:
            parts.append(f"dbt skipped {len(skipped):,} more" if causes else f"dbt skipped {_subject(skipped)}")
    return _one_line(", and ".join(filter(None, parts)))


def detail(tables: Sequence[Table], surroundings: Surroundings) -> str:
    return "\n".join(_lines(tables, surroundings))


def link(organization: Organization, tables: Sequence[Table]) -> str:
    """Return the page of the one root cause, or else the list of assets."""
    causes, skipped = _causes_and_skipped(tables)
    first, *others = [each for each in causes if not each.behind] or skipped
    return organization.admin_url("assets/dataasset/") if others else asset_page(organization, first.asset.id)


def listed_assets(organization: Organization, tables: Sequence[Table]) -> list[dict[str, Any]]:
    """Return the `assets` of a webhook's body."""
    causes, skipped = _causes_and_skipped(tables)
    return [
        {
            "id": str(asset.id),
            "name": asset.name,
            "env": asset.env,
            "status": change.status,
            "url": asset_page(organization, asset.id),
            "checks": change.checks,
            **({"waived": change.waived} if change.event == TableEvent.RECOVERED else {}),
            **({"root_cause": str(behind)} if behind else {}),
        }
        for asset, change, behind in [*causes, *skipped][:MAX_LISTED_ASSETS]
    ]


def _causes_and_skipped(tables: Sequence[Table]) -> tuple[list[Table], list[Table]]:
    """Return both by name. Waived tables and root causes come first, so that no list ends before it names them."""
    ordered = sorted(
        tables, key=lambda each: (not each.change.waived, bool(each.behind), each.asset.name, each.asset.env)
    )
    return [each for each in ordered if not each.change.skipped], [each for each in ordered if each.change.skipped]


def _lines(tables: Sequence[Table], surroundings: Surroundings) -> Iterator[str]:
    causes, skipped = _causes_and_skipped(tables)
    listed_behind = map_reduce(causes[:MAX_LINES], lambda table: table.behind)
    # Where the hub knows no lineage, a skipped table lies behind the failures of its run.
    skipped_behind = map_reduce(skipped, lambda table: table.behind or table.change.run_id)
    for run_id, of_the_run in map_reduce(listed_behind.get(None, ()), lambda table: table.change.run_id).items():
        for root in of_the_run:
            yield _line(root)
            yield from (f"    {_line(table)}" for table in listed_behind.get(root.asset.id, ()))
            if behind := skipped_behind.pop(root.asset.id, None):
                yield f"    Skipped by dbt behind it: {_names(behind)}"
            yield from (f"    {_one_line(note)}" for note in surroundings.notes_on(root.asset))
        if behind := skipped_behind.pop(run_id, None):
            yield f"    Skipped by dbt behind {'it' if len(of_the_run) == 1 else 'these'}: {_names(behind)}"
    if more := len(causes[MAX_LINES:]):
        yield f"- and {more:,} more"
    if others := [table for behind in skipped_behind.values() for table in behind]:
        yield f"Skipped by dbt behind a failure that is not listed here: {_names(others)}"


def _line(table: Table) -> str:
    return _one_line(f"- {table}: {table.change.reason}")


def _sentence(tables: Sequence[Table], singular: str, plural: str) -> str:
    return f"{_subject(tables)} {singular if len(tables) == 1 else plural}" if tables else ""


def _subject(tables: Sequence[Table]) -> str:
    return str(tables[0]) if len(tables) == 1 else f"{len(tables):,} tables"


def _names(tables: Sequence[Table]) -> str:
    return _one_line(listing(map(str, tables)))


def _one_line(text: str) -> str:
    """Replace line breaks with spaces, so that no name can pass for a line of the hub's own."""
    return " ".join(text.split())
