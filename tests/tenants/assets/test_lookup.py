import random
from itertools import product

from tenants.assets import lookup
from tenants.assets.models import DataAsset, Datasource

PARTS = ["shop", "Shop", "op", "%"]
NAMES = [".".join(parts) for length in (1, 2, 3) for parts in product(PARTS, repeat=length)]


def modelled(name, names):
    exact = {each for each in names if each == name}
    any_case = {each for each in names if each.lower() == name.lower()}
    return exact or any_case or {each for each in names if each.lower().endswith(f".{name.lower()}")}


def test_a_name_fits_exactly_else_ignoring_case_else_as_an_ending_of_whole_parts(in_acme):
    chance = random.Random(3)
    for number in range(12):
        datasource = Datasource.objects.create(name=f"warehouse{number}", type="postgres")
        names = {env: chance.sample(NAMES, chance.randint(0, 25)) for env in ("PROD", "DEV")}
        lookup.create_missing([DataAsset.named(datasource, env, name) for env in names for name in names[env]])

        fits = lookup.match_names(datasource, NAMES, "DEV")

        assert {name: {asset.name for asset in fits[name]} for name in NAMES} == {
            name: modelled(name, names["DEV"]) for name in NAMES
        }
        assert {(asset.datasource_id, asset.env) for each in fits.values() for asset in each} <= {
            (datasource.id, "DEV")
        }


def test_with_no_env_the_default_one_wins_and_others_are_found(in_acme):
    datasource = Datasource.objects.create(name="warehouse", type="postgres")
    envs = {"orders": ["DEV", "PROD"], "drafts": ["DEV"], "trials": ["DEV", "QA"]}
    lookup.create_missing([DataAsset.named(datasource, env, name) for name in envs for env in envs[name]])

    fits = lookup.match_names(datasource, envs, env=None)

    assert {name: sorted(asset.env for asset in fits[name]) for name in envs} == envs | {"orders": ["PROD"]}
