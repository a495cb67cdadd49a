import pytest
from pydantic import TypeAdapter, ValidationError

from integrations.connectors.base.tags import LONGEST_TAG, Namespace, tags_in


def test_each_value_that_is_not_blank_gives_a_tag():
    values = ["Restricted", " Highly\xa0Confidential ", "", None, True, 3.0, 0]
    assert tags_in("c", values) == {"c.restricted", "c.highly_confidential", "c.true", "c.3", "c.0"}


def test_a_long_value_is_cut():
    assert [len(tag) for tag in tags_in("c", ["word " * 5000])] == [LONGEST_TAG]


@pytest.mark.parametrize("namespace", ["", "two words", "ends.", "a,b"])
def test_a_namespace_is_one_word(namespace):
    with pytest.raises(ValidationError, match="Must be letters"):
        TypeAdapter(Namespace).validate_python(namespace)
