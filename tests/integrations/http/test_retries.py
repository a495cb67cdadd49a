import time

import pytest

from integrations.http.reply import Reply
from integrations.http.retries import Retries

RETRIES = Retries(times=3, statuses=[429, 503])


def reply(status, retry_after=""):
    return Reply("The catalog", status, {"Retry-After": retry_after}, b"")


def test_waits_double_until_the_retries_are_used_up():
    *waits, last = [RETRIES.wait_after(reply(503), made) for made in range(4)]

    assert all(least <= wait <= least * 1.25 for wait, least in zip(waits, [0.2, 0.4, 0.8], strict=True))
    assert last is None


@pytest.mark.parametrize(("answer", "wait"), [(reply(429, "2"), 2), (reply(429, "60"), None), (reply(500), None)])
def test_a_short_retry_after_is_obeyed_and_a_long_one_left_to_the_outbox(answer, wait):
    assert RETRIES.wait_after(answer, 0) == wait


def test_no_wait_outlasts_the_callers_deadline():
    replies = iter([reply(429, "5"), reply(200)])

    assert RETRIES.run(replies.__next__, finish_by=time.monotonic() + 4).status == 429
