"""Defines `Hub`, with which a pipeline reports results and asks the gate."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal, Union

from catalog_hub import durations
from catalog_hub.client import gate
from catalog_hub.client.api import Answer, Api
from catalog_hub.client.documents import Document
from catalog_hub.client.errors import HubError
from catalog_hub.client.results import Check, Receipt

Duration = Union[str, timedelta]  # A text is spelled as on the command line: 90m, 26h or 7d.
Source = Union[Document, str, "os.PathLike[str]"]

DBT_FILES = ("manifest.json", "run_results.json", "sources.json", "freshness.json", "catalog.json")

log = logging.getLogger(__name__)


class Hub:
    """Speaks to one hub with one API token, by default those in CATALOG_HUB_URL and CATALOG_HUB_TOKEN.

    `report` and `send` keep trying for `timeout` while the hub is unreachable or busy, and never store a run twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: Duration = "5m") -> None:
        self._api = Api(url, token, retry_for=_seconds(timeout))

    def report(
        self,
        dataset: str,
        validation: str,
        checks: Iterable[Check],
        *,
        env: str | None = None,
        valid_for: Duration | None = None,
        partial: bool = False,
        retired: Iterable[str] = (),
        connection: str | None = None,
        run_id: str | None = None,
        finished_at: datetime | None = None,
        url: str | None = None,
    ) -> Receipt:
        """Store one run of a validation on `DATASOURCE:TABLE`. Unless it is partial, it retires what it leaves out."""
        datasource, _, table = dataset.strip().partition(":")
        if not (datasource and table):
            raise ValueError(f"{dataset!r} is not a table. Write DATASOURCE:[[DATABASE.]SCHEMA.]TABLE.")
        if run_id is None:
            # With these fixed, a retry is a repeat, and cannot replace a newer run that arrived in the meantime.
            run_id, finished_at = str(uuid.uuid4()), finished_at or datetime.now(timezone.utc)
        result = _given(
            asset=_given(datasource=datasource, name=table, env=env),
            validation=validation,
            checks=[check.as_posted() for check in checks],
            valid_for=_spelled(valid_for),
            partial=partial,
            retired=list(retired),
            connection=connection,
            run_id=run_id,
            finished_at=finished_at and finished_at.astimezone(timezone.utc),
            url=url,
        )
        return _receipt(self._api.post("validation-results", result))

    def send(
        self,
        results: Source | Iterable[Source],
        *,
        datasource: str,
        database: str | None = None,
        schema: str | None = None,
        env: str | None = None,
        asset: str | None = None,
        validation: str | None = None,
        valid_for: Duration | None = None,
        partial: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Upload what an adapter returned, result files, or dbt's target folder, as `catalog-hub push` does."""
        given = [results] if isinstance(results, (Document, str, os.PathLike)) else results
        sources = [each if isinstance(each, Document) else Path(each) for each in given]
        files = list(dict.fromkeys(file for source in sources for file in _files_of(source)))
        fields = _given(
            datasource=datasource,
            database=database,
            schema=schema,
            env=env,
            asset=asset,
            validation=validation,
            valid_for=_spelled(valid_for),
            partial="true" if partial else None,
            dry_run="true" if dry_run else None,
            # A folder holds whatever earlier commands left there, so the hub may skip a file in it, but no named one.
            skip_unusable="true" if all(map(_is_folder, sources)) else None,
        )
        return _receipt(self._api.upload("validation-results/import", files, fields))

    def check(
        self,
        *datasets: str | os.PathLike[str],
        catalog: str | None = None,
        env: str | None = None,
        max_age: Duration | None = None,
        checked_within: Duration | None = None,
        require_checks: bool = False,
        checked_since_build: bool = False,
        upstream: bool = False,
        upstream_depth: int | None = None,
        allow_deprecated: bool = False,
        ignore_assertions: bool = False,
        ignore_incidents: bool = False,
        when_unanswered: Literal["fail", "skip"] = "fail",
        wait: Duration = "0s",
    ) -> gate.Verdict:
        """Ask whether the datasets are fit to read, as `catalog-hub check` does."""
        question = _given(
            datasets=[os.path.abspath(each) if _is_local_path(each) else each for each in datasets],
            catalog=catalog,
            env=env,
            max_age=_age(max_age),
            checked_within=_age(checked_within),
            require_checks=require_checks or None,
            checked_since_build=checked_since_build or None,
            upstream=(upstream or None) if upstream_depth is None else upstream_depth,
            fail_on_deprecated=not allow_deprecated,
            fail_on_assertion=not ignore_assertions,
            fail_on_incident=False if ignore_incidents else None,
            when_unanswered=when_unanswered,
        )
        return gate.ask_until_passed(self._api, question, _seconds(wait))


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _receipt(answer: Answer) -> Receipt:
    """Log the hub's warnings too, since they tell of failures that were retired, and few callers read a receipt."""
    for warning in answer.body["warnings"]:
        log.warning("%s", warning)
    return Receipt(answer.status == HTTPStatus.CREATED, answer.body["warnings"], answer.body)


def _is_folder(source: Document | Path) -> bool:
    return isinstance(source, Path) and source.is_dir()


def _files_of(source: Document | Path) -> list[Document | Path]:
    if isinstance(source, Document) or not source.is_dir():
        return [source]
    if not (found := [source / name for name in DBT_FILES if (source / name).is_file()]):
        raise HubError(f"{source} holds none of dbt's {', '.join(DBT_FILES)}. Name other tools' files one by one.")
    return [*found]


def _is_local_path(dataset: str | os.PathLike[str]) -> bool:
    return not isinstance(dataset, str) or dataset.startswith(("./", "../"))


def _spelled(duration: Duration | None) -> str | None:
    """Return the duration as text. A timedelta is spelled in the largest unit that fits it exactly."""
    if not isinstance(duration, timedelta):
        return None if duration is None else str(duration)
    for unit in reversed(gate.AGE_UNITS):
        amount, rest = divmod(duration, timedelta(**{unit: 1}))
        if not rest:
            return f"{amount}{unit[0]}"
    return f"{duration.total_seconds():.0f}s"


def _seconds(duration: Duration) -> float:
    return (duration if isinstance(duration, timedelta) else durations.parse_duration(str(duration))).total_seconds()


def _age(duration: Duration | None) -> dict[str, Any] | None:
    text = _spelled(duration)
    return None if text is None else gate.age(text)
