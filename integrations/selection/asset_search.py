"""Finds assets by what a person types: words of a name, `datasource:table`, an id, or a tag in any spelling."""

from functools import reduce
from operator import or_

from django.db.models import F, Func, Q, TextField

from integrations.gate.addresses import address_of, asset_keys
from tenants.assets.datasources import Datasources
from tenants.assets.models import AssetLink, AssetQuerySet, DataAsset
from tenants.ids import as_id

MAX_WORDS = 10
# These are the values that assets have, by the name of their filter.
VALUES: dict[str, F | Func] = {
    "tag": Func("tags", function="unnest", output_field=TextField()),
    "owner_email": F("owner_email"),
    "domain": F("domain"),
    "env": F("env"),
}


def search(assets: AssetQuerySet, text: str) -> AssetQuerySet:
    """Return the assets that have this id, here or in a catalog, or else those whose name has all of these words."""
    if identified := _identified_by(text := text.strip()):
        return assets.filter(identified)
    prefix, colon, rest = text.partition(":")
    if colon and (named := [each for each in Datasources().all if _plain(each.name) == _plain(prefix)]):
        assets, text = assets.filter(datasource__in=named), rest
    # The last word takes the rest of a longer text, so that no part of it is ignored.
    return reduce(AssetQuerySet.search, text.split(maxsplit=MAX_WORDS - 1), assets)


def _identified_by(text: str) -> Q:
    ids = list(AssetLink.objects.filter(external_id=text).values_list("asset_id", flat=True))
    ids += filter(None, [as_id(text)])
    keys = asset_keys([address])[address] if (address := address_of(text)) else []
    named = (Q(datasource_id=datasource_id, env=env, folded_name=name) for datasource_id, env, name in keys)
    return reduce(or_, named, Q(id__in=ids) if ids else Q())


def spellings(filter_name: str, text: str) -> list[str]:
    """Return the values in use that are this text but for case and spaces. A filter on those can use its index."""
    wanted = _plain(text)
    return [value for value in _values_in_use(filter_name) if _plain(value) == wanted]


def suggestions(filter_name: str, text: str) -> list[str]:
    """Return the values in use that contain the text, and first those that start with it."""
    wanted = _plain(text)
    fitting = (value for value in _values_in_use(filter_name) if wanted in _plain(value))
    return sorted(fitting, key=lambda value: (not _plain(value).startswith(wanted), _plain(value)))


def _values_in_use(filter_name: str) -> list[str]:
    values = DataAsset.objects.annotate(value=VALUES[filter_name]).values_list("value", flat=True)
    return [value for value in values.distinct() if value]


def _plain(text: str) -> str:
    return "".join(text.casefold().split())
