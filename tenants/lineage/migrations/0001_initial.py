import django.db.models.deletion
from django.db import migrations, models

import tenants.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("assets", "0002_former_names_and_expiry"),
    ]

    operations = [
        migrations.CreateModel(
            name="Target",
            fields=[
                ("env", models.CharField(max_length=50)),
                ("name", models.CharField(help_text="Completed, but not rewritten.", max_length=512)),
                ("folded_name", models.TextField(help_text="Of the name that its asset would have.")),
                ("folded_table", models.TextField()),
                ("catalog_id", models.TextField(blank=True, help_text="If the source is a catalog.")),
                (
                    "id",
                    models.UUIDField(
                        editable=False,
                        help_text="Derived from the source and the table.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("source_kind", models.CharField(max_length=50)),
                ("source_name", models.TextField(blank=True)),
                ("reported_at", models.DateTimeField(null=True)),
                (
                    "datasource",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="assets.datasource"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Edge",
            fields=[
                ("env", models.CharField(max_length=50)),
                ("name", models.CharField(help_text="Completed, but not rewritten.", max_length=512)),
                ("folded_name", models.TextField(help_text="Of the name that its asset would have.")),
                ("folded_table", models.TextField()),
                ("catalog_id", models.TextField(blank=True, help_text="If the source is a catalog.")),
                ("id", models.UUIDField(default=tenants.ids.new_id, editable=False, primary_key=True, serialize=False)),
                (
                    "datasource",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="assets.datasource"
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="edges", to="lineage.target"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="target",
            index=models.Index(fields=["folded_table"], name="target_by_table"),
        ),
        migrations.AddIndex(
            model_name="target",
            index=models.Index(fields=["catalog_id"], name="target_by_catalog_id"),
        ),
        migrations.AddIndex(
            model_name="edge",
            index=models.Index(fields=["folded_table"], name="edge_by_table"),
        ),
        migrations.AddIndex(
            model_name="edge",
            index=models.Index(fields=["catalog_id"], name="edge_by_catalog_id"),
        ),
    ]
