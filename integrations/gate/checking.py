"""Runs one check, from the request to the logged verdict. The API, the admin and the demo all come through here."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone

from integrations.connection.factory import connect
from integrations.connection.log import IntegrationLog, Redactor, as_catalog_error
from integrations.connectors.base import Capability, NeedsPerson
from integrations.connectors.base.checking import CannotBeAsked, Checker, DatasetFacts, RequiredFacts, Unanswered
from integrations.gate import same_name
from integrations.gate.inputs import HUB, CatalogCheck
from integrations.gate.judging import Finding, judge
from integrations.gate.log import continue_waiting, note_request, note_unreadable_request
from integrations.gate.models import GateLog, Verdict
from integrations.gate.records import Records
from integrations.gate.targets import Target, targets_of
from integrations.http.addresses import Blocked
from integrations.models import CatalogIntegration
from tenants.admission import admitted
from tenants.assets.models import DataAsset
from tenants.inputs import parse
from tenants.models import Organization

logger = logging.getLogger(__name__)

MAX_ERROR_LENGTH = 4000


def run_check(organization: Organization, body: object, asked_by: str) -> GateLog:
    """Run a check and log it. Call this inside the organization's schema, and outside any transaction.

    Raises ValidationError if it could not check, which is logged too, since that also stops a job; or Busy.
    """
    log = GateLog(organization=organization, asked_by=asked_by)
    try:
        note_request(log, check := parse(CatalogCheck, body))
        log.datasets = _judge_all(organization, check)
    except ValidationError as error:
        if not log.question:
            note_unreadable_request(log, body)
        log.verdict, log.error = Verdict.COULD_NOT_CHECK, " ".join(error_lines(error))[:MAX_ERROR_LENGTH]
        log.save(force_insert=True)
        raise
    log.verdict = Verdict.PASSED if all(each["passed"] for each in log.datasets) else Verdict.FAILED
    skipped = [finding for each in log.datasets for finding in each["findings"] if finding["outcome"] == "skipped"]
    log.skipped = len(skipped)
    continue_waiting(log)
    log.save(force_insert=True)
    if skipped:
        logger.warning("%s: check %s skipped %d, such as %r", organization.slug, log.id, log.skipped, skipped[0])
    return log


def error_lines(error: ValidationError) -> list[str]:
    if not hasattr(error, "error_dict"):
        return error.messages
    return [f"{field}: {text}".removeprefix("__all__: ") for field, each in error.message_dict.items() for text in each]


def askable(organization: Organization) -> list[CatalogIntegration]:
    integrations = organization.integrations.filter(enabled=True).order_by("kind")
    return [each for each in integrations if Capability.CHECK in each.capabilities]


def _judge_all(organization: Organization, check: CatalogCheck) -> list[dict[str, Any]]:
    integration = None if check.catalog == HUB else _integration(organization, check.catalog)
    targets, rules = targets_of(check, integration), check.rules
    rules = replace(rules, incidents=rules.incidents and _has_incidents(integration))
    hub = Records(organization, integration, rules)
    if integration:
        linked = [same_name.linked_ids(*each) for each in zip(targets, hub.named_like(targets), strict=True)]
        answers, spellings = _ask_with_spellings(integration, targets, linked, rules.required_facts)
        # Only now, so that a result which arrived while the catalog was answering counts.
        facts, records = hub.beside(targets, answers, spellings)
    else:
        facts, records = hub.alone(targets)
    now, catalog = timezone.now(), str(integration or "the hub")
    return [
        _verdict_on(target, its_facts, judge(its_facts, record, rules, now, catalog))
        | {"env": named.env, "assets": record.asset_ids}
        for named, target, its_facts, record in zip(check.datasets, targets, facts, records, strict=True)
    ]


def _integration(organization: Organization, kind: str) -> CatalogIntegration:
    integration = organization.integrations.filter(kind=kind).first()
    if integration is None:
        problem = f"The organization has no integration of the kind {kind!r}."
    elif not integration.enabled:
        problem = f"The {integration} integration is paused."
    elif Capability.CHECK not in integration.capabilities:
        problem = f"The {integration} integration cannot answer checks."
    else:
        return integration
    choices = ", ".join([*(each.kind for each in askable(organization)), HUB])
    raise ValidationError({"catalog": f"{problem} These can answer: {choices}."})


def _has_incidents(integration: CatalogIntegration | None) -> bool:
    return bool(integration and issubclass(kind := integration.connector_class, Checker) and kind.has_incidents)


def _ask_with_spellings(
    integration: CatalogIntegration,
    targets: Sequence[Target],
    linked: Sequence[Mapping[str, DataAsset]],
    wanted: RequiredFacts,
) -> tuple[Sequence[DatasetFacts], list[list[same_name.Spelling]]]:
    """Ask in one go about the targets and the ids of their same-name assets. Return the facts and other spellings."""
    ids = list(dict.fromkeys(id for each in linked for id in each))
    answers = _ask(integration, [*targets, *(Target(id, id) for id in ids)], wanted)
    facts, by_id = answers[: len(targets)], dict(zip(ids, answers[len(targets) :], strict=True))
    return facts, [
        same_name.other_spellings(own, [(asset, by_id[id]) for id, asset in assets.items()])
        for own, assets in zip(facts, linked, strict=True)
    ]


def _ask(integration: CatalogIntegration, targets: Sequence[Target], wanted: RequiredFacts) -> Sequence[DatasetFacts]:
    log = IntegrationLog(integration)
    try:
        with admitted(integration.organization_id), connect(integration, log) as connector:
            connector.context.http.finish_by = time.monotonic() + settings.CATALOG_HUB_GATE_SECONDS
            try:
                facts = connector.as_a(Checker).check([target.subject for target in targets], wanted)
            except (CannotBeAsked, Blocked):
                raise
            except Exception as error:
                silence = Unanswered(str(as_catalog_error(error, log)))
                facts = [DatasetFacts(id=target.catalog_id, exists=silence) for target in targets]
            return [_redacted(each, log.redactor) for each in facts]
    except NeedsPerson as error:
        problem = f"The {integration} integration cannot be used. {log.redactor.redact(str(error))}"
        raise ValidationError({"catalog": problem}) from None


def _redacted(facts: DatasetFacts, redactor: Redactor) -> DatasetFacts:
    """Hide secrets in the facts. A catalog's error can quote our request, and every member may read a verdict."""
    values = {each.name: getattr(facts, each.name) for each in fields(facts)}
    unanswered = {name: each.reason for name, each in values.items() if isinstance(each, Unanswered)}
    hidden: dict[str, Any] = {name: Unanswered(redactor.redact(reason)) for name, reason in unanswered.items()}
    texts = ("note", "changes_unread", "assertions_unread", "incidents_unread")
    hidden |= {name: redactor.redact(values[name]) for name in texts}
    return replace(facts, **hidden, same_name=tuple(_redacted(each, redactor) for each in facts.same_name))


def _verdict_on(target: Target, facts: DatasetFacts, findings: Sequence[Finding]) -> dict[str, Any]:
    return {
        "dataset": target.label,
        "id": facts.id or None,
        "url": facts.url or None,
        "passed": all(finding.outcome != "failed" for finding in findings),
        "findings": [{"check": each.check, "outcome": each.outcome, "reason": each.reason} for each in findings],
        "remarks": list(dict.fromkeys(remark for each in findings for remark in each.remarks)),
    }
