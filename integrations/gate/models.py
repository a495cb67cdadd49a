"""Keeps the log of the gate's checks."""

from django.db import models
from django.utils import timezone

from tenants.ids import new_id
from tenants.models import Organization


class Verdict(models.TextChoices):
    PASSED = "passed"
    FAILED = "failed"
    COULD_NOT_CHECK = "could_not_check", "Could not check"


class GateLog(models.Model):
    """One check as it was answered, so that someone can see why a job stopped."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    organization = models.ForeignKey(Organization, models.CASCADE, related_name="gate_logs", db_index=False)
    created_at = models.DateTimeField("time", default=timezone.now, db_index=True)
    asked_by = models.TextField(help_text="A token's name, or a member's e-mail address.")
    catalog = models.TextField(blank=True)
    options = models.JSONField(default=dict)
    names = models.TextField(blank=True, help_text="Of the datasets, one on each line.")

    verdict = models.CharField(max_length=20, choices=Verdict)
    skipped = models.IntegerField(default=0, help_text="Findings that had no answer, and did not count.")
    datasets = models.JSONField(default=list)
    error = models.TextField(blank=True, help_text="Why it could not check.")

    # A job that waits asks one question again and again. Each try has its row, and the admin lists the last.
    question = models.CharField(max_length=32, blank=True, help_text="A digest of who asked what.")
    tries = models.IntegerField(default=1, help_text="This one included.")
    first_asked_at = models.DateTimeField(null=True, help_text="Null on a first try.")
    was_repeated = models.BooleanField(default=False)

    class Meta:
        verbose_name = "check"
        indexes = [models.Index(fields=["organization", "id"], name="gate_log_by_time")]

    def __str__(self) -> str:
        return f"Check of {self.created_at:%Y-%m-%d %H:%M:%S} UTC"

    @property
    def passed(self) -> bool:
        return self.verdict == Verdict.PASSED

    @property
    def tally(self) -> str:
        """A text such as "5 of 8 failed". It is empty if the datasets could not be checked."""
        failed, total = sum(not each["passed"] for each in self.datasets), len(self.datasets)
        return f"{failed or total:,} of {total:,} {'failed' if failed else 'passed'}" if total else ""
