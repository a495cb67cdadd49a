"""Stores what result files say. The API and the admin call `import_files`, and OpenLineage `store_parsed`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from tenants.assets import naming
from tenants.assets.datasources import Datasources
from tenants.assets.intake import AssetVanished, retried_if_an_asset_vanishes
from tenants.assets.models import DataAsset, Datasource
from tenants.assets.resolve import TableName
from tenants.inputs import check_storable, parse
from tenants.quality import recording
from tenants.quality.importing import flows, metadata, reports
from tenants.quality.importing.dbt_projects import ProjectRecord
from tenants.quality.importing.matching import TableMatch, TableMatcher
from tenants.quality.importing.options import ImportOptions
from tenants.quality.importing.standings import StandingChanges
from tenants.quality.models import ValidationResult
from tenants.quality.readers import read_files
from tenants.quality.readers.errors import NothingRan
from tenants.quality.readers.files import Allowance, ResultFile, names_of
from tenants.quality.readers.parsed import Dataset, ParsedUpload
from tenants.quality.reports import CLOCK_TOLERANCE

MAX_WARNINGS = 200


@dataclass(frozen=True)
class Imported:
    format: str
    dry_run: bool
    changed: bool
    tables: list[TableMatch]
    statuses: dict[UUID, str]  # The status of each of those assets after the upload.
    results: list[ValidationResult]
    registered: int
    warnings: list[str]


def import_files(uploads: Sequence["File[Any]"], fields: Mapping[str, Any]) -> Imported:
    """Store all of an upload or nothing. A dry run does the same work and rolls it back, so it cannot mislead."""
    check_storable(dict(fields))
    options = parse(ImportOptions, {name: value for name, value in fields.items() if value != ""})
    datasource = Datasources().get(options.datasource)
    if not uploads:
        raise ValidationError({"files": "Send one or more result files, each as the multipart field `files`."})
    files = list(_result_files(uploads))
    parsed = read_files(files, options.validation, options.skip_unusable)
    if not _says_something(parsed):
        raise NothingRan(f"Every check in {names_of(files)} was skipped. Fix what stopped them, and run them again.")
    _refuse_the_future(parsed, names_of(files))
    if parsed.platform and naming.platform_of(parsed.platform) != datasource.platform:
        parsed.warnings.append(
            f"dbt ran with the {parsed.platform[:50]} adapter, but the datasource {datasource} is "
            f"{datasource.platform}. Is it the right datasource?"
        )
    for run in parsed.runs if options.partial else ():
        run.partial = True

    with transaction.atomic():
        imported = (_store_reports if parsed.reports else store_parsed)(parsed, datasource, options)
        if not (imported.tables or imported.changed or parsed.flows):
            raise NothingRan(" ".join([f"No check ran on any table in {names_of(files)}.", *imported.warnings]))
        transaction.set_rollback(options.dry_run)
    return imported


@retried_if_an_asset_vanishes
def store_parsed(parsed: ParsedUpload, datasource: Datasource, options: ImportOptions) -> Imported:
    """Store what the readers made of a tool's output, in one transaction."""
    # 1. Find or create each table's asset, and lock them all.
    matcher = TableMatcher(datasource, options, parsed)
    if project := ProjectRecord(parsed.project, matcher) if parsed.project else None:
        project.refuse_another_target()
    tables, mentioned = matcher.match()
    asset_ids = {table: match.asset_id for table, match in (mentioned | tables).items()}
    dropped = project.find_dropped_tables(set(asset_ids.values()), parsed.warnings) if project else set()
    locked = DataAsset.objects.slim().lock([*asset_ids.values(), *dropped])
    if any(match.asset_id not in locked for match in tables.values()):
        raise AssetVanished
    asset_ids = {table: id for table, id in asset_ids.items() if id in locked}

    # 2. Store the results and the standings.
    changes = StandingChanges(matcher, mentioned | tables, project)
    changes.store(locked)
    tables |= {run.table: mentioned[run.table] for run in changes.broken if run.table not in tables}

    def name_of(table: Dataset) -> TableName:
        return TableName.parse(
            datasource, table.name, matcher.env, database=options.database, schema=options.schema_name
        )

    # 3. Store what the files say of the tables themselves.
    if project:
        project.remember(asset_ids, locked)
    is_news = [
        changes.is_news,
        any(match.how == "new" for match in tables.values()),
        metadata.note_data_changes(parsed.data_changes, asset_ids, locked),
        flows.store_flows(parsed.flows, name_of),
    ]
    landed = {table: match.asset_id for table, match in tables.items()}
    described = (any(is_news) or parsed.descriptions) and metadata.describe_tables(parsed, landed)
    return Imported(
        format=min(parsed.formats) if len(parsed.formats) == 1 else "mixed",
        dry_run=options.dry_run,
        changed=any(is_news) or bool(described),
        tables=sorted(tables.values(), key=lambda match: match.name),
        statuses={id: locked[id].status for id in landed.values()},
        results=[each.result for each in changes.recorded],
        registered=len({asset_ids[each.table] for each in parsed.descriptions}),
        warnings=[*_at_most(list(dict.fromkeys(parsed.warnings))), *_at_most(changes.warnings)],
    )


def _store_reports(parsed: ParsedUpload, datasource: Datasource, options: ImportOptions) -> Imported:
    """Store results in the API's own form. They come alone, since an upload may lock its assets only once."""
    if len(parsed.formats) > 1:
        raise ValidationError({"files": "Send results in the API's own form apart from the files of tools."})
    started_at = timezone.now()
    recorded = recording.record_results(reports.with_options(parsed.reports, datasource, options))
    assets = DataAsset.objects.slim().filter(id__in={each.result.asset_id for each in recorded}).order_by("name")
    return Imported(
        format=min(parsed.formats),
        dry_run=options.dry_run,
        changed=any(each.is_new for each in recorded),
        tables=[
            TableMatch(each.name, each.id, each.name, each.env, "new" if each.created_at >= started_at else "exact")
            for each in assets
        ],
        statuses={each.id: each.status for each in assets},
        results=[each.result for each in recorded],
        registered=0,
        warnings=_at_most([*parsed.warnings, *(warning for each in recorded for warning in each.warnings)]),
    )


def _at_most(warnings: list[str]) -> list[str]:
    more = len(warnings) - MAX_WARNINGS
    return [*warnings[:MAX_WARNINGS], f"And {more:,} more, which the tables' pages show."] if more > 0 else warnings


def _result_files(uploads: Sequence["File[Any]"]) -> Iterator[ResultFile]:
    """Wrap the uploads, and number those that share a name, since runs and messages know their file by it."""
    allowance = Allowance(settings.CATALOG_HUB_MAX_UPLOAD_BYTES)
    counts = Counter(upload.name for upload in uploads)
    for number, upload in enumerate(uploads, 1):
        name = upload.name or "The file"
        yield ResultFile(f"{name} (file {number})" if counts[upload.name] > 1 else name, upload, allowance)


def _says_something(parsed: ParsedUpload) -> bool:
    ran = any(check["status"] != "skipped" for run in parsed.runs for check in run.checks)
    return ran or parsed.size > len(parsed.runs)


def _refuse_the_future(parsed: ParsedUpload, all_files: str) -> None:
    latest = timezone.now() + CLOCK_TOLERANCE
    times = [(run.file, run.finished_at) for run in (*parsed.runs, *(each.error for each in parsed.missing_freshness))]
    others = [each.at for each in (*parsed.recoveries, *parsed.flows, parsed.project) if each]
    times += [(f"One of {all_files}", moment) for moment in others]
    for file, moment in times:
        if moment and moment > latest:
            message = f"{file} is dated {moment:%Y-%m-%d %H:%M:%S} UTC, in the future, and would hide later results."
            raise ValidationError({"files": f"{message} Check the clock of the machine that ran the tool."})
