from django.db import migrations
from more_itertools import chunked

from tenants.redaction import link_without_credentials

AT_A_TIME = 1000


def remove_credentials(apps, schema_editor):
    """Remove the passwords and secret parameters that release 0.1.0 stored in results' links."""
    Result = apps.get_model("quality", "ValidationResult")
    suspect = Result.objects.filter(url__regex="[@=]").values_list("id", "url")
    changed = (
        Result(id=id, url=clean)
        for id, url in suspect.iterator(AT_A_TIME)
        if (clean := link_without_credentials(url)) != url
    )
    for results in chunked(changed, AT_A_TIME):
        Result.objects.bulk_update(results, ["url"])


class Migration(migrations.Migration):
    dependencies = [("quality", "0005_verified_badges")]

    operations = [migrations.RunPython(remove_credentials, migrations.RunPython.noop)]
