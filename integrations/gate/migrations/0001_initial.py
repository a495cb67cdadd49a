import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tenants.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="GateLog",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="time"),
                ),
                ("asked_by", models.TextField(help_text="A token's name, or a member's e-mail address.")),
                ("catalog", models.TextField(blank=True)),
                ("options", models.JSONField(default=dict)),
                ("names", models.TextField(blank=True, help_text="Of the datasets, one on each line.")),
                (
                    "verdict",
                    models.CharField(
                        choices=[("passed", "Passed"), ("failed", "Failed"), ("could_not_check", "Could not check")],
                        max_length=20,
                    ),
                ),
                (
                    "skipped",
                    models.IntegerField(default=0, help_text="Findings that had no answer, and did not count."),
                ),
                ("datasets", models.JSONField(default=list)),
                ("error", models.TextField(blank=True, help_text="Why it could not check.")),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gate_logs",
                        to="tenants.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "check",
                "indexes": [models.Index(fields=["organization", "id"], name="gate_log_by_time")],
            },
        ),
    ]
