"""Collects Prometheus metrics from the tables at each scrape, so every web process answers for the whole hub."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from integrations.models import CatalogIntegration, Delivery, DeliveryStatus, IntegrationState, RunStatus, SyncRun
from integrations.sync.verify.counts import badge_counts
from tenants.assets.models import AssetStatus
from tenants.assets.naming import DEFAULT_ENV
from tenants.reporting.census import take_census

LABELS = ["organization", "kind"]
OUTCOMES = [status for status in DeliveryStatus.values if status != DeliveryStatus.PENDING]
UNDELIVERED = [DeliveryStatus.FAILED.value, DeliveryStatus.UNMATCHED.value]
RUN_ENDINGS = [RunStatus.SUCCEEDED.value, RunStatus.PARTIAL.value, RunStatus.FAILED.value]


class HubCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        found = CatalogIntegration.objects.select_related("organization").prefetch_related("lanes")
        self.integrations = {each.id: each for each in found.defer(*CatalogIntegration.SEALED_FIELDS)}
        self.labels = {id: [each.organization.slug, each.kind] for id, each in self.integrations.items()}
        self.now = timezone.now()
        yield from self._states()
        yield from self._backlog()
        yield from self._outcomes()
        yield from self._badges()
        yield from self._runs()
        yield _assets()

    def _states(self) -> Iterator[Metric]:
        state = _gauge("integration_state", "1 for the state that the integration is in.", "state")
        for id, integration in self.integrations.items():
            for each in IntegrationState.values:
                state.add_metric([*self.labels[id], each], integration.state == each)
        yield state

    def _backlog(self) -> Iterator[Metric]:
        backlog = _gauge("pending_deliveries", "Deliveries that wait to be sent.")
        age = _gauge("oldest_pending_delivery_age_seconds", "How long the oldest of them has waited.")
        pending = Delivery.objects.filter(status=DeliveryStatus.PENDING).values_list("integration")
        waiting = {id: rest for id, *rest in pending.annotate(Count("id"), Min("created_at"))}
        for id, labels in self.labels.items():
            count, oldest = waiting.get(id, (0, self.now))
            backlog.add_metric(labels, count)
            age.add_metric(labels, self._since(oldest))
        yield from (backlog, age)

    def _outcomes(self) -> Iterator[Metric]:
        total = CounterMetricFamily(
            "catalog_hub_deliveries", "Deliveries that ended, by outcome.", labels=[*LABELS, "status"]
        )
        undelivered = _gauge("undelivered_deliveries", "Deliveries that are failed or unmatched now.", "status")
        stuck = Delivery.objects.filter(status__in=UNDELIVERED).values_list("integration", "status")
        counts = {(id, status): count for id, status, count in stuck.annotate(Count("id"))}
        for id, integration in self.integrations.items():
            for status in OUTCOMES:
                ended = sum(lane.counters.get(f"deliveries_{status}", 0) for lane in integration.lanes.all())
                total.add_metric([*self.labels[id], status], ended)
            for status in UNDELIVERED:
                undelivered.add_metric([*self.labels[id], status], counts.get((id, status), 0))
        yield from (total, undelivered)

    def _badges(self) -> Iterator[Metric]:
        gauges = {
            "total": _gauge("badges", "Badges that the catalog should show."),
            "verified": _gauge("badges_verified", "Those of them that were seen to be sound in the last two days."),
            "repaired": _gauge("badges_repaired", "Those that were repaired in the last day."),
            "contested": _gauge("badges_contested", "Those that keep drifting, and are no longer repaired."),
        }
        for id, counts in badge_counts(self.labels.keys()).items():
            for name, count in counts._asdict().items():
                gauges[name].add_metric(self.labels[id], count)
        yield from gauges.values()

    def _runs(self) -> Iterator[Metric]:
        duration = _gauge("last_run_duration_seconds", "How long the last finished run took.", "direction")
        finished = _gauge("last_run_finished_timestamp_seconds", "When it finished.", "direction")
        ending = _gauge("last_run_status", "1 for how it ended.", "direction", "status")
        under_way = _gauge("current_run_age_seconds", "How long ago the unfinished run was queued.", "direction")
        runs = SyncRun.objects.filter(dry_run=False, integration__in=self.labels)
        newest = runs.exclude(finished_at=None).order_by("integration_id", "direction", "-id")
        fields = ("integration_id", "direction", "status", "started_at", "finished_at")
        run: Any
        for run in newest.distinct("integration_id", "direction").values_list(*fields, named=True):
            labels = [*self.labels[run.integration_id], run.direction]
            duration.add_metric(labels, (run.finished_at - (run.started_at or run.finished_at)).total_seconds())
            finished.add_metric(labels, run.finished_at.timestamp())
            for status in RUN_ENDINGS:
                ending.add_metric([*labels, status], run.status == status)
        for id, direction, queued_at in runs.filter(finished_at=None).values_list(*fields[:2], "created_at"):
            under_way.add_metric([*self.labels[id], direction], self._since(queued_at))
        yield from (duration, finished, ending, under_way)

    def _since(self, moment: datetime) -> float:
        return max((self.now - moment).total_seconds(), 0)


def _assets() -> Metric:
    assets = GaugeMetricFamily("catalog_hub_assets", "Assets, by status.", labels=["organization", "env", "status"])
    for slug, by_env in take_census().items():
        by_env.setdefault(DEFAULT_ENV, {})  # A rule on production's gauges then always has a series to read.
        for env, counts in by_env.items():
            for status in AssetStatus.values:
                assets.add_metric([slug, env, status], counts.get(status, 0))
    return assets


def _gauge(name: str, documentation: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"catalog_hub_{name}", documentation, labels=[*LABELS, *labels])
