"""Decides which assets a table's name means. Results, uploads, the gate, people and discovery all ask here.

Each of them has its own `Policy`, since they differ in how much guessing is safe. A policy is a pure function of a
name and of the assets that are called something like it. It returns no asset if the name is unknown, and several if
it is ambiguous. `resolve` loads those assets for many names in one query.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from tenants import bulk
from tenants.assets import naming
from tenants.assets.models import DataAsset, Datasource, FormerName

MAX_LISTED = 50


@dataclass(frozen=True)
class TableName:
    datasource: Datasource
    full: str  # As a catalog has it: completed as far as the database and schema are known, and rewritten.
    env: str | None = None  # None if the sender named none.
    given: str = ""  # As it was sent, if an asset may have that shorter name.
    written: str = ""  # Only completed, if that differs from `full`.
    is_rewritten: bool = False
    # What the full name leaves out. Checks that differ in the database are on different connections.
    database: str = ""
    shard: str = ""

    @classmethod
    def parse(
        cls,
        datasource: Datasource,
        text: str,
        env: str | None = None,
        *,
        database: str | None = None,
        schema: str | None = None,
        given: str = "",
    ) -> "TableName":
        """Apply the datasource's defaults and rewrites, and its platform's way of naming tables, to a sender's name."""
        written, platform = datasource.complete(text, database, schema), datasource.platform
        parts = naming.split_name(rewritten := naming.rewrite(written, datasource.name_rewrites), platform)
        full = parts.name if rewritten != written else naming.rewrite(parts.name, datasource.name_rewrites)
        is_rewritten = rewritten != written or full != parts.name
        # Tools fill the database in even where there is no choice of one: dbt writes None, or the schema again.
        usual = (datasource.config.get("database", ""), "none", naming.DEFAULT_ATHENA_CATALOG, full.partition(".")[0])
        return cls(
            datasource,
            full,
            env,
            given="" if is_rewritten or given == written else given,
            written=written if written != full else "",
            is_rewritten=is_rewritten,
            database="" if parts.database.lower() in map(str.lower, usual) else parts.database.lower(),
            shard=parts.shard,
        )

    def as_written(self) -> "TableName":
        """Return the name that keeps all that the sender wrote."""
        return TableName(self.datasource, self.written or self.full, self.env)

    @property
    def spellings(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.given, self.full])))

    @property
    def folded_spellings(self) -> set[str]:
        return {naming.fold(each) for each in (*self.spellings, self.written) if each}

    def is_whole_name_of(self, asset: DataAsset) -> bool:
        return asset.folded_name in self.folded_spellings

    @property
    def stated_env(self) -> str | None:
        """The env that the sender or the datasource's settings state."""
        return self.env or self.datasource.config.get("env")


# For each spelling of a name, the datasource's assets whose name is it, or ends with it, ignoring case.
Candidates = Mapping[str, Sequence[DataAsset]]


@dataclass(frozen=True)
class Policy:
    choose: Callable[[TableName, Candidates], list[DataAsset]]
    matches_endings: bool = False
    is_a_senders: bool = True  # The name may be a former one, and links decide between its spellings.
    takes_as_written: bool = False  # An asset of the very name that was written wins, wherever results go.
    only: Sequence[str] = ()  # If given, all the fields that its callers use.


def resolve(names: Iterable[TableName], policy: Policy) -> dict[TableName, list[DataAsset]]:
    """Return the assets that each name means under this policy."""
    names = set(names)
    by_ending: dict[tuple[UUID, str], list[DataAsset]] = defaultdict(list)
    for asset in _load_candidates(names, policy) if names else ():
        parts = asset.folded_name.split(".")
        for start in range(len(parts) if policy.matches_endings else 1):
            by_ending[asset.datasource_id, ".".join(parts[start:])].append(asset)

    def choose(name: TableName) -> list[DataAsset]:
        return policy.choose(name, {each: by_ending[name.datasource.id, naming.fold(each)] for each in name.spellings})

    fits = {name: _as_written_or_in_full(name, choose, policy) if name.written else choose(name) for name in names}
    if policy.is_a_senders:
        fits |= _by_former_name([name for name in names if not any(map(name.is_whole_name_of, fits[name]))])
    return fits


def _load_candidates(names: set[TableName], policy: Policy) -> Iterable[DataAsset]:
    folded = {spelling for name in names for spelling in name.folded_spellings}
    assets = DataAsset.objects.only(*policy.only) if policy.only else DataAsset.objects.slim()
    assets = assets.with_in_a_catalog() if policy.is_a_senders else assets
    if not policy.matches_endings:
        return assets.filter(folded_name__in=bulk.among_texts(folded))
    datasources = {name.datasource.id for name in names}
    tables = bulk.among_texts({naming.last_part(each) for each in folded})
    return assets.filter(datasource__in=datasources, folded_table__in=tables)


def _as_written_or_in_full(
    name: TableName, choose: Callable[[TableName], list[DataAsset]], policy: Policy
) -> list[DataAsset]:
    """Choose between an asset that has the name as it was written, and one that has it as a catalog would.

    The first wins where it is known to be a table of its own. Otherwise it dates from before the hub knew better, and
    counts only while there is no other.
    """
    written = [asset for asset in choose(name.as_written()) if name.is_whole_name_of(asset)]
    is_a_table = any(asset.in_a_catalog for asset in written)
    is_distinct = is_a_table or naming.is_in_another_athena_catalog(name.written, name.datasource.platform)
    if written and (policy.takes_as_written or (is_distinct and not name.is_rewritten)):
        return written
    in_full = [asset for asset in choose(name) if asset not in written]
    return in_full or ([] if is_a_table else written)


def _by_former_name(names: Sequence[TableName]) -> dict[TableName, list[DataAsset]]:
    """Return the assets that once had these names, for the names that have any."""
    if not names:
        return {}
    rows = FormerName.objects.filter(folded_name__in={each for name in names for each in name.folded_spellings})
    owners: dict[tuple[UUID, str], set[UUID]] = defaultdict(set)
    for datasource_id, folded_name, asset_id in rows.values_list("datasource_id", "folded_name", "asset_id"):
        owners[datasource_id, folded_name].add(asset_id)
    assets = DataAsset.objects.slim().with_in_a_catalog().in_bulk(set().union(*owners.values()))
    found = {}
    for name in names if assets else ():
        ids = {id for each in name.folded_spellings for id in owners[name.datasource.id, each]}
        alike = [assets[id] for id in ids & assets.keys()]
        fits = _in_env(alike, name.stated_env or naming.DEFAULT_ENV)
        fits = fits or [asset for asset in alike if not name.stated_env and _fits_without_env(asset)]
        if len(fits) == 1:
            found[name] = fits
    return found


def ambiguity(name: str, fits: Sequence[DataAsset]) -> str:
    """Say, for an error message, which assets an ambiguous name fits."""
    choices = sorted(f"{asset.name} ({asset.env})" for asset in fits)
    more = f" and {len(choices) - MAX_LISTED:,} more" if len(choices) > MAX_LISTED else ""
    return f"{name} fits several assets: {', '.join(choices[:MAX_LISTED])}{more}."


def ambiguous_env(fits: Sequence[DataAsset]) -> str:
    """Say, for an error message, in which envs a name exists. It is empty unless there are several."""
    envs = sorted({asset.env for asset in fits})
    return f"{fits[0].name} exists in {', '.join(envs)}. Say which." if len(envs) > 1 else ""


def _posted(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match the whole name, as it was given or in full. With no env, PROD wins.

    Names that differ in case can be two tables, so case is ignored only for an asset that a catalog has confirmed.
    """
    env = name.stated_env
    for spelling in name.spellings:
        alike = [
            asset
            for asset in candidates[spelling]
            if asset.folded_name == naming.fold(spelling) and (asset.env == env if env else _fits_without_env(asset))
        ]
        for group in (_in_env(alike, naming.DEFAULT_ENV), alike):
            fits = [asset for asset in group if asset.name == spelling] or [each for each in group if each.in_a_catalog]
            if len(fits) == 1 or ambiguous_env(fits):
                return fits
    return []


def _uploaded(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match exactly, else ignoring case, else by the ending. With no env, others are tried for what PROD lacks."""
    alike = [
        asset
        for asset in candidates[name.full]
        if name.is_whole_name_of(asset)
        or asset.in_a_catalog
        or not naming.is_in_another_athena_catalog(asset.name, name.datasource.platform)
    ]
    fits = _best_fits(name.full, name, _in_env(alike, name.stated_env or naming.DEFAULT_ENV))
    if fits or name.stated_env:
        return fits
    return [asset for asset in _best_fits(name.full, name, alike) if not asset.needs_env]


def _checked(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match the asset that a posted result would go to, or else one that an upload would.

    A name that has all its parts is never taken for the end of another.
    """
    if fits := _posted(name, candidates):
        return fits
    fits = _best_fits(name.full, name, _in_env(candidates[name.full], name.env or name.datasource.default_env))
    if naming.is_short(name.full, name.datasource.platform):
        return fits
    return [asset for asset in fits if asset.folded_name == naming.fold(name.full)]


def _in_lineage(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match what an upload would, and where the platform ignores case, the same names in any other case too."""
    fits = _uploaded(name, candidates)
    if name.datasource.platform not in naming.CASE_BLIND_PLATFORMS:
        return fits
    found = {(asset.env, asset.folded_name) for asset in fits}
    return [asset for asset in candidates[name.full] if (asset.env, asset.folded_name) in found]


def _loosely(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match exactly, else ignoring case, else by the ending: the full name first, then the given one."""
    for spelling in reversed(name.spellings):
        alike = _in_env(candidates[spelling], name.env) if name.env else candidates[spelling]
        if fits := _best_fits(spelling, name, alike):
            return fits
    return []


def _in_any_case(name: TableName, candidates: Candidates) -> list[DataAsset]:
    """Match the whole name in its env, in every spelling of its case."""
    return _in_env(candidates[name.full], name.env)


def _best_fits(spelling: str, name: TableName, alike: Sequence[DataAsset]) -> list[DataAsset]:
    """Narrow the assets down: a whole name wins over an ending, then the datasource's env, then the exact case."""
    preferences: list[Callable[[DataAsset], bool]] = [
        lambda asset: asset.folded_name == naming.fold(spelling),
        lambda asset: asset.env == name.datasource.default_env,
        lambda asset: asset.name == spelling,
    ]
    fits = list(alike)
    for prefers in preferences:
        fits = [asset for asset in fits if prefers(asset)] or fits
    return fits


def _in_env(assets: Sequence[DataAsset], env: str | None) -> list[DataAsset]:
    return [asset for asset in assets if asset.env == env]


def _fits_without_env(asset: DataAsset) -> bool:
    return asset.env == naming.DEFAULT_ENV or not asset.needs_env


# A result or profile that is sent as JSON.
POSTED = Policy(_posted, only=("datasource_id", "env", "needs_env", "moves", "name", "folded_name", "folded_table"))
UPLOADED = Policy(_uploaded, matches_endings=True)  # A table in a tool's result file.
CHECKED = Policy(_checked, matches_endings=True)  # A table that the gate is asked about.
IN_LINEAGE = Policy(_in_lineage, matches_endings=True)  # An end of an edge. Every asset that it fits counts.
# A name that a person types, as in `catalog-hub status`.
LOOKED_UP = Policy(_loosely, matches_endings=True, takes_as_written=True)
# A dataset whose catalog gives its platform, env and full name, and one whose datasource the integration's scope gives.
DISCOVERED = Policy(_in_any_case, is_a_senders=False)
DISCOVERED_IN_A_SCOPE = Policy(_loosely, matches_endings=True, is_a_senders=False)
