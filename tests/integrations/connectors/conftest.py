import pytest

from integrations.models import Placement


@pytest.fixture
def verify(api, worker):
    """Verify an integration's badges, and return each that is not sound as its finding and the note on that."""

    def verify(integration):
        run = worker.verify(api, integration)
        assert run["status"] != "failed", run
        return [
            f"{each.finding}: {each.finding_note}"
            for each in Placement.objects.filter(integration_id=integration["id"]).exclude(finding="")
        ]

    return verify
