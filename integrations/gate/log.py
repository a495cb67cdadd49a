"""Fills in the log of a check: what was asked, even if it was refused, and whether it repeats a job's last try."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError

from integrations.gate.inputs import CatalogCheck, default_catalog
from integrations.gate.models import GateLog, Verdict
from tenants.inputs import CONTROL_CHARACTERS, UNSTORABLE, parse
from tenants.quality.reports import digest
from tenants.redaction import address_without_credentials

# `check --wait` pauses for at most 15 seconds, and Airflow's sensors for 60 by default.
LONGEST_PAUSE = timedelta(seconds=90)
MAX_NAME_LENGTH = 2000


def note_request(log: GateLog, check: CatalogCheck) -> None:
    log.catalog, log.names, log.options = check.catalog, "\n".join(map(str, check.datasets)), _options(check)
    log.question = digest([log.asked_by, check.model_dump()])


def note_unreadable_request(log: GateLog, body: object) -> None:
    """Keep what can be read of a request that did not parse, so that its job can be found by a dataset's name."""
    if not isinstance(body, dict):
        return
    datasets = body["datasets"] if isinstance(body.get("datasets"), list) else [body.get("datasets")]
    log.names = "\n".join(filter(None, map(_name_of, datasets[: settings.CATALOG_HUB_MAX_GATE_DATASETS])))
    log.catalog = _text(body.get("catalog")) or default_catalog()
    with suppress(ValidationError):  # The options are sound if they parse beside a dataset that is.
        log.options = _options(parse(CatalogCheck, body | {"datasets": [{"id": "any"}]}))


def continue_waiting(log: GateLog) -> None:
    """Count an unsaved check as the next try of a job that has just had the same question answered with a failure."""
    waiting = log.organization.gate_logs.filter(
        question=log.question,
        verdict=Verdict.FAILED,
        was_repeated=False,
        created_at__gte=log.created_at - LONGEST_PAUSE,
    )
    last = waiting.only("organization_id", "created_at", "tries", "first_asked_at").order_by("-id").first()
    if last and waiting.filter(id=last.id).update(was_repeated=True):
        log.tries, log.first_asked_at = last.tries + 1, last.first_asked_at or last.created_at


def _options(check: CatalogCheck) -> dict[str, Any]:
    return check.model_dump(exclude={"catalog", "datasets"})


def _name_of(dataset: object) -> str:
    if not isinstance(dataset, dict):
        return _text(dataset)
    parts = {name: _text(dataset.get(name)) for name in ("id", "file", "datasource", "database", "schema", "table")}
    table = ".".join(filter(None, (parts["database"], parts["schema"], parts["table"])))
    return parts["id"] or parts["file"] or ":".join(filter(None, (parts["datasource"], table)))


def _text(value: object) -> str:
    """Return a text as one line that every member may read. Anything else gives an empty one."""
    if not isinstance(value, str) or len(value) > MAX_NAME_LENGTH:  # A cut could leave half of a password.
        return ""
    return CONTROL_CHARACTERS.sub(" ", UNSTORABLE.sub("", address_without_credentials(value))).strip()
