from django.db import migrations, models
from django.db.models import Q
from more_itertools import chunked

from tenants.redaction import address_without_credentials

AT_A_TIME = 50  # One entry may have a thousand datasets.


def remove_credentials(apps, schema_editor):
    """Remove the keys that release 0.1.0 logged with files' addresses."""
    GateLog = apps.get_model("gate", "GateLog")
    suspect = GateLog.objects.filter(Q(names__regex=r"://.*[@=]") | Q(error__regex=r"://.*[@=]"))
    for ids in chunked(suspect.values_list("id", flat=True), AT_A_TIME):
        logs = list(GateLog.objects.filter(id__in=ids))
        for log in logs:
            names = log.names.split("\n")
            log.names = "\n".join(map(address_without_credentials, names))
            log.error = replaced(log.error, replacements_for([*names, *log.error.split()]))
            log.datasets = [without_credentials(dataset) for dataset in log.datasets]
        GateLog.objects.bulk_update(logs, ["names", "error", "datasets"])


def without_credentials(dataset):
    """Return one dataset's verdict. Its id and link in the catalog were made from the address, and so go too."""
    if not (replacements := replacements_for([dataset["dataset"]])):
        return dataset
    name = replacements[dataset["dataset"]]
    replacements = dict.fromkeys(filter(None, [dataset["url"], dataset["id"]]), name) | replacements
    return replaced(dataset, replacements) | {"id": None, "url": None}


def replacements_for(addresses):
    return {address: clean for address in addresses if (clean := address_without_credentials(address)) != address}


def replaced(value, replacements):
    if isinstance(value, dict):
        return {name: replaced(each, replacements) for name, each in value.items()}
    if isinstance(value, list):
        return [replaced(each, replacements) for each in value]
    for old, new in replacements.items() if isinstance(value, str) else ():
        value = value.replace(old, new)
    return value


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
        migrations.RunPython(remove_credentials, migrations.RunPython.noop),
    ]
