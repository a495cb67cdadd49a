import pytest

from integrations.connectors.base.descriptions import Descriptions

WROTE = {"wrote": {"description": "Old", "columns": {}}}


@pytest.mark.parametrize(
    ("ours", "theirs", "sent"),
    [
        ("a < b", "", "a &lt; b"),
        ("New", "<p><b> </b></p>", "New"),
        ("New", "<p>Old</p>", "New"),
        ("Old ", "<p>Old</p>", None),
        ("", "Old", None),
        ("New", "A steward's", None),
        ("New", '<p><img src="diagram.png"></p>', None),
        ("New", '<a href="/wiki">Old</a>', None),
    ],
)
def test_a_description_replaces_only_nothing_or_our_own(ours, theirs, sent):
    assert Descriptions(WROTE).outgoing(ours, theirs) == sent


def test_what_landed_is_remembered_beside_the_rest_of_the_memory():
    descriptions = Descriptions({"id": 4})
    descriptions.outgoing("The  key", "", column="ID")
    assert Descriptions(descriptions.memory(landed=False)).memory(landed=True) == {
        "id": 4,
        "wrote": {"description": "", "columns": {"id": "The key"}},
    }


@pytest.mark.parametrize("theirs", ["Old", "New"])
def test_a_write_with_an_unknown_end_leaves_either_text_ours(theirs):
    descriptions = Descriptions(WROTE)
    descriptions.outgoing("New", "Old")
    assert Descriptions(descriptions.memory(landed=False)).outgoing("Newer", theirs) == "Newer"


def test_a_stewards_text_does_not_become_ours_by_being_equal():
    descriptions = Descriptions({})
    descriptions.outgoing("Same", "Same")
    assert descriptions.memory(landed=True) == {}
