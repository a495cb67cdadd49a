from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0004_retirements_and_uploads"),
    ]

    operations = [
        migrations.AlterField(
            model_name="assetevent",
            name="type",
            field=models.CharField(
                choices=[
                    ("status_changed", "Status Changed"),
                    ("check_retired", "Check Retired"),
                    ("check_restored", "Check Restored"),
                    ("failure_replaced", "Failure Replaced"),
                    ("failure_kept", "Failure Kept"),
                    ("abandoned", "Abandoned"),
                    ("abandonment_cleared", "Abandonment Cleared"),
                    ("renamed", "Renamed"),
                    ("merged", "Merged"),
                    ("waiver_started", "Waiver Started"),
                    ("waiver_ended", "Waiver Ended"),
                    ("validity_changed", "Validity Changed"),
                    ("badge_repaired", "Badge Repaired"),
                ],
                max_length=30,
            ),
        ),
    ]
