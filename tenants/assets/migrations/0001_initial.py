import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions
import django.utils.timezone
from django.db import migrations, models

import tenants.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Datasource",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200, unique=True)),
                ("type", models.CharField(max_length=200)),
                ("config", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="GlossaryTerm",
            fields=[
                ("id", models.TextField(help_text="The catalog's own id.", primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=50)),
                ("name", models.TextField()),
                ("description", models.TextField(blank=True)),
                (
                    "folders",
                    models.JSONField(default=list, help_text="Each with id, name and description; the root first."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DataAsset",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("env", models.CharField(max_length=50)),
                ("needs_env", models.BooleanField(default=False, editable=False)),
                ("moves", models.IntegerField(default=0, editable=False)),
                ("name", models.CharField(help_text="Without the platform instance.", max_length=512)),
                ("folded_name", models.TextField(editable=False)),
                ("folded_table", models.TextField(editable=False)),
                ("config", models.JSONField(blank=True, default=dict)),
                ("legacy_suite_id", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("own", models.JSONField(default=dict, editable=False, help_text="What users and uploads said.")),
                ("description", models.TextField(blank=True)),
                ("owner_email", models.TextField(blank=True, verbose_name="owner")),
                ("domain", models.TextField(blank=True)),
                ("deprecated", models.BooleanField(default=False)),
                ("deprecation_note", models.TextField(blank=True)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("properties", models.JSONField(blank=True, default=dict)),
                ("columns", models.JSONField(blank=True, default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("failed", "Failed"),
                            ("errored", "Errored"),
                            ("warned", "Warned"),
                            ("passed", "Passed"),
                            ("unknown", "Unknown"),
                        ],
                        default="unknown",
                        editable=False,
                        max_length=10,
                    ),
                ),
                ("checked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "standing_at",
                    models.DateTimeField(editable=False, help_text="Moves forward with every change.", null=True),
                ),
                ("newest_result_id", models.UUIDField(editable=False, null=True)),
                ("data_changed_at", models.DateTimeField(editable=False, null=True)),
                ("data_changed_source", models.CharField(blank=True, editable=False, max_length=200)),
                (
                    "datasource",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assets",
                        to="assets.datasource",
                    ),
                ),
            ],
            options={
                "verbose_name": "asset",
            },
        ),
        migrations.CreateModel(
            name="AssetLink",
            fields=[
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=50)),
                ("external_id", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("confirmed", "Confirmed"), ("unconfirmed", "Unconfirmed"), ("gone", "Gone")],
                        max_length=12,
                    ),
                ),
                ("by_hand", models.BooleanField(default=False)),
                ("url", models.TextField(blank=True)),
                ("name", models.TextField(blank=True, help_text="The table's full name there.")),
                ("said", models.JSONField(default=dict)),
                (
                    "mentions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        help_text="Other objects there that `said` rests on.",
                        size=None,
                    ),
                ),
                (
                    "fingerprint",
                    models.CharField(
                        blank=True, help_text="Of the last reading; blank forces a new one.", max_length=32
                    ),
                ),
                (
                    "asset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="assets.dataasset",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("asset", "kind"), name="one_link_for_each_catalog"),
                    models.UniqueConstraint(fields=("external_id", "kind"), name="one_asset_for_each_catalog_id"),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=models.Index(fields=["folded_name", "id"], name="asset_by_name"),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=models.Index(fields=["folded_table"], name="asset_by_table"),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=models.Index(fields=["status", "folded_name"], name="asset_by_status"),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=models.Index(fields=["owner_email", "folded_name"], name="asset_by_owner"),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.Collate("folded_name", "C"), "gin_trgm_ops"
                ),
                name="asset_by_part_of_name",
            ),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    models.Func(
                        "columns",
                        models.Value("$[*].tags[*]"),
                        function="jsonb_path_query_array",
                        output_field=models.JSONField(),
                    ),
                    "jsonb_path_ops",
                ),
                name="asset_by_column_tag",
            ),
        ),
        migrations.AddIndex(
            model_name="dataasset",
            index=django.contrib.postgres.indexes.GinIndex(fields=["tags"], name="asset_by_tag"),
        ),
        migrations.AddConstraint(
            model_name="dataasset",
            constraint=models.UniqueConstraint(fields=("datasource", "env", "name"), name="one_asset_for_each_name"),
        ),
    ]
