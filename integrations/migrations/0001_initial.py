import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import integrations.models.runs
import tenants.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CatalogIntegration",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=50)),
                ("endpoint", models.CharField(blank=True, max_length=2000)),
                ("config", models.JSONField(blank=True, default=dict, help_text="Only the settings that were given.")),
                ("enabled", models.BooleanField(default=True)),
                ("sealed_secrets", models.TextField(blank=True, editable=False)),
                (
                    "secret_names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, editable=False, size=None
                    ),
                ),
                ("sealed_memory", models.TextField(blank=True, editable=False)),
                ("last_synced_at", models.DateTimeField(editable=False, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="integrations",
                        to="tenants.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "integration",
                "db_table": "catalog_integrations",
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("result", "Result"),
                            ("profile", "Profile"),
                            ("standing", "Standing"),
                            ("metadata", "Metadata"),
                            ("retract", "Retract"),
                        ],
                        max_length=10,
                    ),
                ),
                ("asset_id", models.UUIDField()),
                ("asset_name", models.TextField(verbose_name="asset")),
                ("subject_id", models.UUIDField(help_text="The result or profile.", null=True)),
                ("run_id", models.UUIDField(help_text="The outbound run that queued it.", null=True)),
                ("snapshot", models.JSONField(help_text="Of a deleted asset.", null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("delivered", "Delivered"),
                            ("superseded", "Superseded"),
                            ("unmatched", "Unmatched"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.IntegerField(default=0)),
                (
                    "strikes",
                    models.IntegerField(default=0, help_text="How often the catalog broke on a batch that held it."),
                ),
                (
                    "suspect_since",
                    models.DateTimeField(help_text="It failed, and the fault may be its own or not.", null=True),
                ),
                ("handle", models.JSONField(help_text="Of the catalog's job that it waits for.", null=True)),
                ("give_up_at", models.DateTimeField(null=True)),
                (
                    "may_land_until",
                    models.DateTimeField(help_text="A write timed out, and may yet be applied.", null=True),
                ),
                ("catalog_id", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="integrations.catalogintegration",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Lane",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                (
                    "direction",
                    models.CharField(choices=[("inbound", "Inbound"), ("outbound", "Outbound")], max_length=10),
                ),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "generation",
                    models.IntegerField(default=0, help_text="Moves when the integration is saved, which ends a turn."),
                ),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.IntegerField(default=0, help_text="In a row.")),
                ("refusals", models.IntegerField(default=0, help_text="Single items refused in a row.")),
                ("held", models.BooleanField(default=False, help_text="It needs a person.")),
                ("paused", models.BooleanField(default=False, help_text="`error` is that there were too many.")),
                ("error", models.TextField(blank=True)),
                ("failing_since", models.DateTimeField(null=True)),
                ("succeeded_at", models.DateTimeField(null=True)),
                (
                    "follows",
                    models.BooleanField(default=False, help_text="It reads live changes, so it always has work."),
                ),
                ("cursor", models.JSONField(help_text="How far live changes have been read.", null=True)),
                ("poll_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("poll_failures", models.IntegerField(default=0)),
                ("poll_held", models.BooleanField(default=False)),
                ("poll_error", models.TextField(blank=True)),
                ("counters", models.JSONField(default=dict)),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lanes",
                        to="integrations.catalogintegration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        editable=False,
                        help_text="Made from the integration and the key.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.TextField()),
                ("value", models.JSONField()),
                (
                    "integration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ledger",
                        to="integrations.catalogintegration",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "ledger entries",
            },
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("asset_id", models.UUIDField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[("badge", "Badge"), ("profile", "Profile"), ("metadata", "Metadata")], max_length=10
                    ),
                ),
                ("catalog_id", models.TextField(blank=True)),
                ("memory", models.JSONField(default=dict, help_text="The connector's own.")),
                ("delivered_at", models.DateTimeField(null=True)),
                ("not_found", models.TextField(blank=True, help_text="Why the table was not found in the catalog.")),
                ("refusal", models.TextField(blank=True, help_text="Why the catalog refused the last write.")),
                (
                    "may_land_until",
                    models.DateTimeField(help_text="A write timed out, and may yet be applied.", null=True),
                ),
                (
                    "integration",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="placements",
                        to="integrations.catalogintegration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SyncRun",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                (
                    "direction",
                    models.CharField(choices=[("inbound", "Inbound"), ("outbound", "Outbound")], max_length=10),
                ),
                ("dry_run", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("partial", "Partial"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("phase", models.CharField(blank=True, max_length=20)),
                ("cursor", models.JSONField(null=True)),
                ("counts", models.JSONField(default=integrations.models.runs.no_counts)),
                (
                    "fetched",
                    models.JSONField(default=dict, help_text="How many objects were read, by what and where they are."),
                ),
                (
                    "skipped_platforms",
                    models.JSONField(default=dict, help_text="Those with no datasource: a count and an example."),
                ),
                ("warnings", models.JSONField(default=list)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "integration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="integrations.catalogintegration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunScratch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("purpose", models.CharField(max_length=20)),
                ("ids", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scratch", to="integrations.syncrun"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunLog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("section", models.CharField(max_length=20)),
                ("text", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="logs", to="integrations.syncrun"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="catalogintegration",
            constraint=models.UniqueConstraint(fields=("organization", "kind"), name="one_integration_for_each_kind"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["integration", "due_at", "id"], name="delivery_due"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["integration", "id"], name="delivery_by_time"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["asset_id", "status"], name="delivery_by_asset"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("status__in", ["failed", "unmatched"])),
                fields=["integration", "status", "id"],
                name="delivery_undelivered",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("run_id__isnull", False), ("status", "pending")),
                fields=["run_id"],
                name="delivery_in_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="lane",
            constraint=models.UniqueConstraint(fields=("integration", "direction"), name="one_lane_for_each_direction"),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(fields=["integration", "catalog_id"], name="placement_by_table"),
        ),
        migrations.AddConstraint(
            model_name="placement",
            constraint=models.UniqueConstraint(
                fields=("asset_id", "integration", "purpose"), name="one_placement_for_each_purpose"
            ),
        ),
        migrations.AddConstraint(
            model_name="syncrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at", None)),
                fields=("integration", "direction", "dry_run"),
                name="one_run_of_a_kind_under_way",
            ),
        ),
    ]
