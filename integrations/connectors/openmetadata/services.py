"""Decides which of OpenMetadata's database services hold which datasource's tables."""

from typing import NamedTuple

from django.utils.functional import cached_property

from integrations.connectors.base import Source
from integrations.connectors.openmetadata import names
from integrations.connectors.openmetadata.client import OpenMetadataClient


class Service(NamedTuple):
    name: str
    type: str


class Services:
    """Pairs a datasource with the service that the settings name, or else with those of its platform that are left."""

    def __init__(self, client: OpenMetadataClient) -> None:
        self.client, self.sources, self.named = client, client.context.sources, client.context.settings.services

    @cached_property
    def all(self) -> list[Service]:
        listed = self.client.listing("/services/databaseServices")
        return [Service(each["name"], each["serviceType"]) for each in listed]

    def of(self, source: Source) -> list[Service]:
        return [service for service in self.all if self._holds(service, source)]

    def sources_of(self, service: Service) -> list[Source]:
        return [source for source in self.sources if self._holds(service, source)]

    def rivals_of(self, service: Service) -> list[Service]:
        """Return the other services whose tables would go to the same datasources."""
        return sorted({each for source in self.sources_of(service) for each in self.of(source)} - {service})

    def unknown_datasources(self) -> list[str]:
        return sorted(self.named.keys() - {source.name for source in self.sources})

    def _holds(self, service: Service, source: Source) -> bool:
        if source.name in self.named:
            return self.named[source.name] == service.name
        return names.platform_of(service.type) == source.platform and service.name not in self.named.values()
