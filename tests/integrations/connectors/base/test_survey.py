"""One listing serves many pages of badges, for a while."""

from types import SimpleNamespace

import pytest

from integrations.connection.state import InMemoryStore
from integrations.connectors.base import ServerFault, survey
from integrations.connectors.base.survey import MarkPage, Survey


class Listing:
    """Has three pages, with the keys "0" to "299". Each page takes `seconds` on a clock of its own."""

    def __init__(self):
        self.store, self.now, self.seconds, self.requests, self.mark, self.fails_at = (
            InMemoryStore(),
            1,
            1,
            0,
            "a",
            None,
        )

    def pages(self):
        for page in range(3):
            self.now, self.requests = self.now + self.seconds, self.requests + 1
            if page == self.fails_at:
                raise ServerFault("It failed.")
            marks = [(str(key), self.mark) for key in range(100 * page, 100 * page + 100)]
            yield MarkPage([*marks, ("twice", f"page {min(page, 1)}")], is_last=page == 2)

    def marks(self, keys):
        return Survey(self.store, "things", self.pages).marks([str(key) for key in keys])


@pytest.fixture
def listing(monkeypatch):
    listing = Listing()
    monkeypatch.setattr(survey, "time", SimpleNamespace(time=lambda: listing.now))
    return listing


def test_one_listing_serves_pages_in_any_order(listing):
    for start in (2, 0, 1):
        assert listing.marks(range(start, 300, 3)) == {str(key): ["a"] for key in range(start, 300, 3)}

    assert listing.marks(["twice", "absent"]) == {"twice": ["page 0", "page 1"], "absent": []}
    assert listing.requests == 3


@pytest.mark.parametrize(("wait", "keys"), [(survey.TRUSTED_SEC - 3, range(50, 100)), (0, range(50))])
def test_an_old_listing_or_one_that_has_answered_for_a_key_is_made_again(listing, wait, keys):
    listing.marks(range(50))
    listing.now, listing.mark = listing.now + wait, "b"

    assert listing.marks(keys) == {str(key): ["b"] for key in keys}


def test_a_slow_listing_is_cut_short_and_tells_nothing_of_the_rest(listing):
    listing.seconds = survey.MAX_LISTING_SEC / 2 + 1

    assert listing.marks(range(150, 250)).keys() == set(map(str, range(150, 200)))
    assert (listing.marks(range(250, 300)), listing.requests) == ({}, 2)


def test_a_few_badges_get_a_page_each_and_do_not_spoil_the_listing_for_many(listing):
    assert (listing.marks([0, 299]), listing.requests) == ({"0": ["a"]}, 2)
    assert len(listing.marks(range(200, 299))) == 99


def test_a_listing_that_failed_does_not_make_the_last_one_look_empty(listing):
    listing.marks(range(50))
    listing.fails_at = 1
    with pytest.raises(ServerFault):
        listing.marks(range(50))
    listing.fails_at = None

    assert listing.marks(range(50, 100)) == {str(key): ["a"] for key in range(50, 100)}
