import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tenants.fields
import tenants.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ProfileRun",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("finished_at", models.DateTimeField()),
                ("row_count", models.BigIntegerField(null=True)),
                ("columns", models.JSONField(default=list)),
                (
                    "asset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="profiles", to="assets.dataasset"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["finished_at", "id"], name="profile_by_time")],
            },
        ),
        migrations.CreateModel(
            name="Validation",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("entries", tenants.fields.LargeJSONField(default=dict)),
                ("complete_at", models.BigIntegerField(default=0)),
                (
                    "asset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="validations",
                        to="assets.dataasset",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("asset", "name"), name="one_validation_for_each_name")],
            },
        ),
        migrations.CreateModel(
            name="ValidationResult",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("validation", models.CharField(max_length=255)),
                ("run_id", models.CharField(max_length=255, verbose_name="run")),
                ("finished_at", models.DateTimeField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("failed", "Failed"),
                            ("errored", "Errored"),
                            ("warned", "Warned"),
                            ("passed", "Passed"),
                            ("skipped", "Skipped"),
                        ],
                        max_length=10,
                    ),
                ),
                ("counts", models.JSONField()),
                ("checks", tenants.fields.LargeJSONField()),
                ("partial", models.BooleanField(default=False)),
                ("retired", models.JSONField(default=list)),
                ("url", models.TextField(blank=True)),
                ("emit_mode", models.CharField(blank=True, max_length=10)),
                (
                    "digest",
                    models.CharField(help_text="Tells a repeat from another run under the same id.", max_length=32),
                ),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "asset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="assets.dataasset",
                    ),
                ),
            ],
            options={
                "verbose_name": "result",
                "indexes": [
                    models.Index(fields=["finished_at", "id"], name="result_by_time"),
                    models.Index(fields=["asset", "finished_at"], name="result_by_asset"),
                    models.Index(fields=["validation", "finished_at"], name="result_by_validation"),
                    models.Index(
                        condition=models.Q(("status", "passed"), _negated=True),
                        fields=["status", "finished_at"],
                        name="result_by_status",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("asset", "validation", "run_id"), name="one_result_for_each_run")
                ],
            },
        ),
    ]
