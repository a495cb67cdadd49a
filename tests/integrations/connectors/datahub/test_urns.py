"""DataHub's own builder and parser are the judges."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from integrations.connectors.datahub import urns
from integrations.connectors.datahub.urns import DatasetKey

ORDERS = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)"
names = st.text(
    st.sampled_from(",()␟%:. ~*é注") | st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=25
)
keys = st.builds(DatasetKey, st.sampled_from(["postgres", "s3", "delta-lake"]), names, st.sampled_from(["PROD", "STG"]))


@given(keys)
def test_a_dataset_urn_is_the_one_that_datahub_builds_and_can_parse(key):
    from datahub.emitter.mce_builder import make_dataset_urn
    from datahub.metadata.urns import DatasetUrn

    assert key.urn == make_dataset_urn(*key)
    assert DatasetUrn.from_string(key.urn).urn() == key.urn
    assert urns.is_valid_dataset(key.urn)


@given(keys)
@example(DatasetKey("postgres", "a%2Cb,c", "PROD"))
def test_taking_a_urn_apart_and_building_it_again_changes_nothing(key):
    parsed = urns.parse_dataset(key.urn)

    assert parsed.urn == key.urn
    assert parsed == key or "%" in key.name


@given(names.filter(str.strip))
def test_a_column_urn_is_the_one_that_datahub_builds(path):
    from datahub.emitter.mce_builder import make_schema_field_urn
    from datahub.metadata.urns import SchemaFieldUrn

    assert urns.column(ORDERS, path) == make_schema_field_urn(ORDERS, path)
    assert SchemaFieldUrn.from_string(urns.column(ORDERS, path)).parent == ORDERS


@given(keys, names)
def test_datahub_can_parse_a_hashed_assertion_urn(dataset, key):
    from datahub.metadata.urns import AssertionUrn

    assert len(AssertionUrn.from_string(urns.assertion(dataset.urn, key)).assertion_id) == 32


def test_the_length_limit_counts_after_url_encoding():
    room = urns.MAX_ENCODED_LENGTH - len("urn%3Ali%3Adataset%3A%28urn%3Ali%3AdataPlatform%3As3%2C%2CPROD%29")

    assert urns.is_valid_dataset(DatasetKey("s3", "x" * room, "PROD").urn)
    for last in ("xx", "~", "é"):
        assert not urns.is_valid_dataset(DatasetKey("s3", "x" * (room - 1) + last, "PROD").urn)


@pytest.mark.parametrize(
    ("urn", "said"),
    [
        ("shop.public.orders", "Not a dataset URN"),
        (f" {ORDERS}", "Not a dataset URN"),
        (ORDERS.replace("PROD", "prod"), "Not a dataset URN"),
        (ORDERS.replace("PROD", "STAGING"), "STG"),
        (ORDERS.replace("orders", "orders(1)"), "%28"),
        (ORDERS.replace("orders", "a,b"), "%2C"),
    ],
)
def test_a_urn_that_datahub_would_drop_is_refused(urn, said):
    with pytest.raises(ValueError, match=said):
        urns.check_dataset(urn)
