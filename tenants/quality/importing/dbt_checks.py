"""Retires the dbt checks that a manifest proves to be gone, and makes up the errors that a freshness file implies.

dbt's results never remove anything by absence, since a retry or a selection looks just like a full run.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from tenants.quality.check_history import Check, from_micros
from tenants.quality.importing.results import run_name
from tenants.quality.readers.dbt.project import kind_of_node
from tenants.quality.readers.dbt.results import BUILD_RULE
from tenants.quality.readers.parsed import MissingFreshness, ParsedUpload, ProjectSnapshot, TableRun
from tenants.quality.readers.values import listing
from tenants.quality.standing import Standings
from tenants.quality.verdict import TROUBLE

SWITCHED_OFF = "It is switched off in this manifest, which does not show that it was deleted."
TEST_UNPROVEN = (
    "The manifest no longer has it, but only a run of all the table's tests (or with none left, a `dbt build` of the "
    "table) that is not --partial shows that it was deleted."
)
RULE_UNPROVEN = "The manifest no longer has its rule, but that counts only with a freshness run that is not --partial."
NOT_BUILT = "The manifest no longer has this node, so it will not be built again."


@dataclass
class Declared:
    """What a manifest declares on one asset, and what its runs prove there."""

    node_ids: set[str] = field(default_factory=set)
    test_ids: set[str] = field(default_factory=set)
    freshness_ids: set[str] = field(default_factory=set)
    rebuilt_at: datetime | None = None
    fully_tested_at: datetime | None = None


@dataclass(frozen=True)
class Ruling:
    """What becomes of a check: it goes as of `gone_at`, or it stays. `reason` is what people are told."""

    gone_at: datetime | None = None
    reason: str = ""


def ruling_on(check: Check, declared: Declared, project: ProjectSnapshot, *, partial: bool) -> Ruling | None:
    """Decide what a manifest means for a check that its project last reported, or return None if nothing."""
    key, ran_at, is_failure = check["key"], from_micros(check["at"]), check["status"] in TROUBLE
    is_build = check["rule_type"] == BUILD_RULE and kind_of_node(key) != "test"
    if is_build and declared.rebuilt_at and declared.rebuilt_at > ran_at:
        return Ruling(declared.rebuilt_at)
    if project.at is None or project.at <= ran_at:  # A manifest never undoes a newer run.
        return None

    if kind_of_node(key) == "test":
        is_declared = key in declared.test_ids or key in project.unplaced_test_ids
        proven_at, unproven = declared.fully_tested_at if is_failure else project.at, TEST_UNPROVEN
    elif is_build:
        is_declared, proven_at, unproven = key in declared.node_ids, None, NOT_BUILT
    else:
        is_declared, proven_at, unproven = key in declared.freshness_ids, project.freshness_run_at, RULE_UNPROVEN
    if is_declared:
        return None
    if key in project.disabled_ids:
        return Ruling(reason=SWITCHED_OFF) if is_failure else None
    if proven_at and proven_at > ran_at and not (partial and is_failure):
        return Ruling(proven_at, f"It was deleted from the dbt project {project.name}, as its manifest shows.")
    return Ruling(reason=unproven) if is_failure else None


def retire_deleted_checks(
    project: ProjectSnapshot, asset_ids: Mapping[str | None, UUID], standings: Standings, *, partial: bool
) -> None:
    """Apply `ruling_on` to the project's checks on each table of its manifest, whatever their validation is called."""
    for asset_id, declared in _declared_by_asset(project, asset_ids).items():
        by_ruling: dict[tuple[str, Ruling], list[Check]] = defaultdict(list)
        for validation, check in checks_of(project, asset_id, standings):
            if ruling := ruling_on(check, declared, project, partial=partial):
                by_ruling[validation, ruling].append(check)
        for (validation, ruling), checks in by_ruling.items():
            if ruling.gone_at:
                standings.retire_these(asset_id, validation, checks, ruling.gone_at, ruling.reason)
            else:
                standings.notices.left_standing(standings.assets[asset_id], validation, checks, ruling.reason)


def checks_of(project: ProjectSnapshot, asset_id: UUID, standings: Standings) -> Iterator[tuple[str, Check]]:
    """Yield the asset's checks that this project was the last to report, each with its validation's name."""
    for name, validation in sorted(standings.validations[asset_id].items()):
        yield from ((name, check) for check in validation.checks if check.get("project") == project.name)


def _declared_by_asset(project: ProjectSnapshot, asset_ids: Mapping[str | None, UUID]) -> dict[UUID, Declared]:
    tables: dict[UUID, list[str]] = defaultdict(list)
    for table in project.tables & asset_ids.keys():
        tables[asset_ids[table]].append(table)
    by_asset = {}
    for asset_id, names in tables.items():  # Several names, such as a source's and a model's, can be one asset.
        tested = [project.fully_tested_at.get(name) for name in names if project.test_ids.get(name)]
        tested = tested or [at for name in names if (at := project.fully_tested_at.get(name))]
        by_asset[asset_id] = Declared(
            node_ids={id for name in names for id in project.node_ids.get(name, ())},
            test_ids={id for name in names for id in project.test_ids.get(name, ())},
            freshness_ids={id for name in names for id in project.freshness_ids.get(name, ())},
            rebuilt_at=max(filter(None, map(project.rebuilt_at.get, names)), default=None),
            fully_tested_at=min(filter(None, tested), default=None) if all(tested) else None,
        )
    return by_asset


def unreported_freshness(parsed: ParsedUpload) -> list[MissingFreshness]:
    """Return the freshness rules of which none of the upload's files has a result."""
    reported = {(run.table, check["key"]) for run in parsed.runs if parsed.missing_freshness for check in run.checks}
    return [each for each in parsed.missing_freshness if _rule_of(each.error) not in reported]


def broken_freshness(
    unreported: Sequence[MissingFreshness], asset_ids: Mapping[str | None, UUID], standings: Standings
) -> list[TableRun]:
    """Return an errored run for each of these tables whose freshness query must have broken.

    A table that has never had a freshness outcome may simply be one that this job does not select.
    """
    errors = (each.error for each in unreported if each.looks_broken and each.error.table in asset_ids)
    return [error for error in errors if _had_outcome(error, asset_ids, standings)]


def warn_of_missing_freshness(unreported: Sequence[MissingFreshness], broken: Sequence[TableRun]) -> Iterator[str]:
    stored = set(map(_rule_of, broken))
    if others := [rule for each in unreported if (rule := _rule_of(each.error)) not in stored]:
        yield (
            "These have a freshness rule but no result, so they keep their outcome, if any (were they not selected, "
            f"or did their query fail?): {listing(f'{table} ({key})' for table, key in others)}."
        )


def _rule_of(error: TableRun) -> tuple[str | None, str]:
    return error.table, error.checks[0]["key"]


def _had_outcome(error: TableRun, asset_ids: Mapping[str | None, UUID], standings: Standings) -> bool:
    return any(
        each["key"] == error.checks[0]["key"] and error.finished_at and from_micros(each["at"]) <= error.finished_at
        for each in standings.checks(asset_ids[error.table], run_name(error.validation))
    )


def explain_broken_freshness(
    broken: list[TableRun], asset_ids: Mapping[str | None, UUID], standings: Standings
) -> None:
    why = (
        "Its freshness had an outcome before and has none in this run, which is how dbt reports a broken query. Mend "
        "the query, or push with --partial if the run was a selection."
    )
    for run in broken:
        asset, validation = standings.assets[asset_ids[run.table]], run_name(run.validation)
        counting = [check for check in standings.checks(asset.id, validation) if check["key"] == run.checks[0]["key"]]
        standings.notices.left_standing(asset, validation, counting, why)
