"""Decides which asset each table of an upload is, and creates those that the hub lacks."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal
from uuid import UUID

from django.core.exceptions import ValidationError
from more_itertools import map_reduce

from tenants.assets import intake, naming, resolve
from tenants.assets.models import DataAsset, Datasource
from tenants.assets.resolve import TableName
from tenants.inputs import CONTROL_CHARACTERS
from tenants.quality.importing.options import ImportOptions
from tenants.quality.name_remainder import NameRemainder
from tenants.quality.readers.parsed import DataChange, Description, ParsedUpload, Recovery, TableRun
from tenants.quality.readers.values import listing
from tenants.token_limits import current_limits

How = Literal["exact", "case", "suffix", "new"]
MAX_AMBIGUITIES = 20


@dataclass(frozen=True)
class TableMatch:
    table: str | None  # As its file names it.
    asset_id: UUID
    name: str
    env: str
    how: How


Matches = dict[str | None, TableMatch]
Pair = tuple[TableName, TableName]


class TableMatcher:
    def __init__(self, datasource: Datasource, options: ImportOptions, parsed: ParsedUpload) -> None:
        self.datasource, self.options, self.parsed = datasource, options, parsed
        self.env: str | None = options.env or datasource.config.get("env")
        stored: list[TableRun | DataChange | Description] = [*parsed.runs, *parsed.data_changes, *parsed.descriptions]
        registered = (each.table for each in parsed.recoveries if each.registers)
        self._stored = dict.fromkeys([*(each.table for each in stored), *registered])
        mentioned = {each.table for each in parsed.recoveries} | (parsed.project.tables if parsed.project else set())
        self._mentioned = mentioned - self._stored.keys()
        self.names = self._parse([table for table in (*self._stored, *self._mentioned) if table])

    def match(self) -> tuple[Matches, Matches]:
        """Return the asset of each table that has something to store, and of those only mentioned that have one."""
        wanted = self._wanted_names()
        in_one_file = _named_in_one_file(self.parsed.runs, wanted)
        found: dict[TableName, TableMatch] = {}
        # Fuller names go first, so that a short one finds a table that this same upload creates.
        for _, names in sorted(map_reduce(set(wanted.values()), lambda name: -name.full.count(".")).items()):
            created = {each.asset_id for each in found.values() if each.how == "new"}
            found |= self._find_or_create(names, created, in_one_file)
        _refuse_two_tables_on_one_asset(found, in_one_file)
        self._warn_of_guesses(found)
        tables: Matches = {table: replace(found[name], table=table) for table, name in wanted.items()}
        return tables, self._find_mentioned()

    def add_name_remainders(self, runs: Iterable[TableRun], matches: Matches) -> None:
        """Give these runs' checks what the assets' names leave out of the tables'."""
        for run in runs:
            run.checks = self._remainder(run.table, matches).add_to(run.checks)

    def with_name_remainders(self, recoveries: Iterable[Recovery], matches: Matches) -> list[Recovery]:
        return [
            replace(each, connection=self._remainder(each.table, matches).connection(each.connection))
            for each in recoveries
        ]

    def _remainder(self, table: str | None, matches: Matches) -> NameRemainder:
        is_known = table in self.names and table in matches
        return NameRemainder.of(self.names[table], matches[table].name) if table and is_known else NameRemainder()

    def _parse(self, tables: Collection[str]) -> dict[str, TableName]:
        """Parse the names. Of one name in several of Athena's catalogs, only the default catalog's is shortened."""
        defaults: dict[str, Any] = {"database": self.options.database, "schema": self.options.schema_name}
        names = {table: TableName.parse(self.datasource, table, self.env, **defaults) for table in tables}
        catalogs = map_reduce(names.values(), lambda name: naming.fold(name.full), lambda name: name.database, set)
        for table, name in names.items():
            is_elsewhere = naming.is_in_another_athena_catalog(name.written, self.datasource.platform)
            if is_elsewhere and name.database and len(catalogs[naming.fold(name.full)]) > 1:
                names[table] = name.as_written()
        return names

    def _wanted_names(self) -> dict[str | None, TableName]:
        """Return the names to store under. `--asset` is for the checks that name no table, or for the only table."""
        names: dict[str | None, TableName] = {table: self.names[table] for table in self._stored if table}
        if not self.options.asset:
            _leave_out_unplaced(self.parsed)
        elif None in self._stored or len(names) == 1:
            [chosen] = self._parse([self.options.asset]).values()
            names[None if None in self._stored else next(iter(names))] = chosen
        else:
            tables = listing(name.full for name in names.values())
            message = f"The files name {len(names):,} tables ({tables}), which cannot be one asset."
            raise ValidationError({"asset": f"{message} Leave --asset out."})
        return names

    def _find_mentioned(self) -> Matches:
        """Leave out the assets that the token may not write to, since a manifest also names other teams' tables."""
        names, limits = {table: self.names[table] for table in self._mentioned}, current_limits()
        fits = resolve.resolve(names.values(), resolve.UPLOADED)
        assets = {table: fits[name][0] for table, name in names.items() if len(fits[name]) == 1}
        return {table: _match(table, names[table], each) for table, each in assets.items() if limits.allow(*each.key)}

    def _find_or_create(
        self, names: list[TableName], created_before: Collection[UUID], in_one_file: Mapping[Pair, str]
    ) -> dict[TableName, TableMatch]:
        fits = resolve.resolve(names, resolve.UPLOADED)
        if ambiguous := sorted(resolve.ambiguity(name.full, each) for name, each in fits.items() if len(each) > 1):
            advice = "Say which with --database, --schema, --env or --asset."
            raise ValidationError({"asset": [*ambiguous[:MAX_AMBIGUITIES], advice]})
        known = {name: each[0] for name, each in fits.items() if each}
        intake.update_outdated_names(known)
        found = {name: _match(name.full, name, asset) for name, asset in known.items()}
        found |= {name: replace(each, how="new") for name, each in found.items() if each.asset_id in created_before}

        new = {name: self._new_asset(name.full) for name in names if name not in known}
        distinct = {(naming.fold(first.full), naming.fold(second.full)) for first, second in in_one_file}
        admitted = intake.admit(list(new.values()), [name.full for name in self.names.values()], distinct)
        self.parsed.warnings += admitted.warnings.values()
        for name, asset in new.items():
            how: How = "new" if admitted.ids[asset.key] == asset.id else "exact"
            found[name] = TableMatch(name.full, admitted.ids[asset.key], asset.name, asset.env, how)
        return found

    def _warn_of_guesses(self, found: Mapping[TableName, TableMatch]) -> None:
        if not self.env and (other_envs := [each for each in found.values() if each.env != naming.DEFAULT_ENV]):
            self.parsed.warnings.append(
                f"No env was given, and these tables were found only outside {naming.DEFAULT_ENV}: "
                f"{listing(f'{each.name} ({each.env})' for each in other_envs)}. Say which is meant with --env."
            )
        if guesses := sorted(
            {f"{name.full} as {each.name}" for name, each in found.items() if _is_a_guess(name, each)}
        ):
            self.parsed.warnings.append(
                f"These names are incomplete, and were taken for the one table that fits: {listing(guesses)}. "
                "To be sure, give --database and --schema, or set them on the datasource."
            )

    def _new_asset(self, name: str) -> DataAsset:
        if len(name) > naming.MAX_NAME_LENGTH or CONTROL_CHARACTERS.search(name) or not naming.last_part(name).strip():
            rule = f"A name has 1 to {naming.MAX_NAME_LENGTH} characters, and no line breaks or control characters."
            raise ValidationError({"files": f"{name[:100]!r} cannot be a table's name. {rule}"})
        try:
            return DataAsset.named(self.datasource, naming.known_env(self.env or naming.DEFAULT_ENV), name)
        except ValueError as error:
            raise ValidationError({"env": str(error)}) from None


def _leave_out_unplaced(parsed: ParsedUpload) -> None:
    placed = [run for run in parsed.runs if run.table]
    files_with_a_table = {run.file for run in placed}
    for run in parsed.runs:
        if run.table:
            continue
        if run.file not in files_with_a_table:
            message = f"{run.file} names no table. Say which it checked with --asset NAME (the field `asset`)."
            raise ValidationError({"asset": message})
        checks = listing(f"{check['name']} ({check['status']})" for check in run.checks)
        parsed.warnings.append(f"{run.file}: left out checks that name no table, which --asset would place: {checks}.")
    parsed.runs = placed


def _named_in_one_file(runs: Iterable[TableRun], names: Mapping[str | None, TableName]) -> dict[Pair, str]:
    """Return each short name with a fuller one that ends with it and that the same file uses, and that file."""
    named = {(run.file, names[run.table]) for run in runs}
    alike = map_reduce(named, lambda each: (each[0], naming.last_part(each[1].full.lower())), lambda each: each[1])
    pairs: dict[Pair, str] = {}
    for (file, _), its_names in alike.items():
        short = [name for name in its_names if naming.is_short(name.full, name.datasource.platform)]
        pairs |= {(one, other): file for one in short for other in its_names if naming.ends_with(other.full, one.full)}
    return pairs


def _refuse_two_tables_on_one_asset(found: Mapping[TableName, TableMatch], in_one_file: Mapping[Pair, str]) -> None:
    for (short, fuller), file in in_one_file.items():
        if found[short].asset_id == found[fuller].asset_id:
            message = (
                f"{file} names both {short.full} and {fuller.full}, so they may be two tables, but both fit only "
                f"{found[short].name}. Nothing was stored. Say where {short.full} is with --schema and --database."
            )
            raise ValidationError({"schema": message})


def _is_a_guess(name: TableName, match: TableMatch) -> bool:
    return naming.ends_with(match.name, name.full) and naming.fold(match.name) != naming.fold(name.written)


def _match(table: str, name: TableName, asset: DataAsset) -> TableMatch:
    how: How = "exact"  # A former name counts as exact, unless it is an ending.
    if not name.is_whole_name_of(asset):
        how = "suffix" if naming.ends_with(asset.name, name.full) else how
    elif asset.name not in (name.full, name.written):
        how = "case"
    return TableMatch(table, asset.id, asset.name, asset.env, how)
