import pytest
from django.db import OperationalError, connection

from tests.support.api import report


def running_instead(statement):
    return connection.execute_wrapper(lambda execute, _sql, _params, *rest: execute(statement, None, *rest))


@pytest.mark.usefixtures("warehouse")
def test_a_database_that_goes_away_is_a_503_and_the_request_can_be_sent_again(api):
    with running_instead("SELECT pg_terminate_backend(pg_backend_pid())"):
        reply = api.post("validation-results", report())
    connection.close()

    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert "database is not available" in reply.json()["detail"]
    assert api.post("validation-results", report()).status_code == 201


def test_a_statement_that_fails_is_no_outage(api):
    with running_instead("SELECT repeat('x', 2000000000)"), pytest.raises(OperationalError, match="too large"):
        api.get("assets")
