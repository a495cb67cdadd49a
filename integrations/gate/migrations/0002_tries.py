from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gate", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="gatelog",
            name="first_asked_at",
            field=models.DateTimeField(help_text="Null on a first try.", null=True),
        ),
        migrations.AddField(
            model_name="gatelog",
            name="question",
            field=models.CharField(blank=True, help_text="A digest of who asked what.", max_length=32),
        ),
        migrations.AddField(
            model_name="gatelog",
            name="tries",
            field=models.IntegerField(default=1, help_text="This one included."),
        ),
        migrations.AddField(
            model_name="gatelog",
            name="was_repeated",
            field=models.BooleanField(default=False),
        ),
    ]
