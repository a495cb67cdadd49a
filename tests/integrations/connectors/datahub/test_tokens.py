"""When a token expires."""

import base64
import json
import time

import pytest

from integrations.connectors.base.tokens import expiry_of


def jwt(claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


@pytest.mark.parametrize(("days", "said"), [(15, []), (13, ["The token expires on"]), (-1, ["The token expired on"])])
def test_a_jwt_is_warned_of_two_weeks_before_it_expires(connect, days, said):
    integration = connect({"auth_token": jwt({"exp": int(time.time()) + days * 86400})})

    assert [warning[:20] for warning in integration["warnings"]] == said


@pytest.mark.parametrize("token", ["", "opaque", "a.b.c", jwt({}), jwt([]), jwt({"exp": "soon"}), jwt({"exp": 1e99})])
def test_other_tokens_have_no_known_expiry(token):
    assert expiry_of(token) is None
