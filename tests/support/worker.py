from datetime import timedelta

from django.db.models import F
from django.utils import timezone


class Worker:
    """Does what the sweep and the Celery workers do, here and now."""

    def run_due(self):
        """One turn on each lane that has work due. Returns whether there was any."""
        from integrations import tasks
        from integrations.models import SyncRun
        from integrations.sync.worker.scheduler import lanes_with_work

        due = [lane for lane in lanes_with_work() if lane.due_at <= timezone.now()]
        due.sort(key=lambda lane: lane.direction)
        for lane in due:
            task = {"outbound": tasks.emit_to_catalog, "verify": tasks.verify_badges}.get(lane.direction)
            (task or tasks.run_inbound_for_integration)(str(lane.integration_id))
        runs = SyncRun.objects.filter(finished_at=None)
        # A lane that follows changes always has work, so only its runs count.
        return any(not lane.only_polls or runs.filter(integration=lane.integration_id).exists() for lane in due)

    def drain(self):
        """Until nothing is due now. What is backing off or waiting stays so."""
        for _ in range(200):
            if not self.run_due():
                return
        raise AssertionError("The lanes never ran out of work.")

    def skip_waiting(self):
        """As if every back-off and job poll had come due."""
        from integrations.models import CatalogIntegration, Delivery, Lane

        now = timezone.now()
        Lane.objects.filter(not_before__gt=now).update(not_before=now)
        Lane.objects.filter(poll_at__gt=now).update(poll_at=now)
        CatalogIntegration.objects.filter(test_at__gt=now).update(test_at=now)
        Delivery.objects.filter(status="pending", due_at__gt=now).update(due_at=now)

    def let_the_index_catch_up(self, minutes=1):
        """As if so long had passed since each badge was written."""
        from integrations.models import Delivery, Placement

        passed = timedelta(minutes=minutes)
        times = ("delivered_at", "verify_at", "in_doubt_until", "repaired_at", "verified_at")
        Placement.objects.update(**{name: F(name) - passed for name in times})
        Delivery.objects.update(finished_at=F("finished_at") - passed)

    def verify(self, api, integration, **options):
        """Run a verify run a minute from now, and return it."""
        from integrations.models import Placement

        self.let_the_index_catch_up()
        Placement.objects.update(verify_at=None)  # Or the run would find that done which was due.
        return self.sync(api, integration, direction="verify", **options)

    def settle(self, rounds=12):
        """Drain, and let time pass, a number of times."""
        for _ in range(rounds):
            self.skip_waiting()
            if not self.run_due():
                return
            self.drain()

    def sync(self, api, integration, **options):
        """Start a run, work until it ends, and return it."""
        path = api.start_sync(integration, **options)
        for _ in range(100):
            self.drain()
            if (run := api.read(path))["finished_at"]:
                self.drain()
                return run
            self.skip_waiting()
        raise AssertionError(f"The run never ended: {run}")
