"""The Kafka sink writes by Kafka where it can, and otherwise falls back to REST."""

import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from integrations.connectors.base import CatalogError, Context, InvalidSetting, NeedsPerson, Refused
from integrations.connectors.datahub.aspects import Proposal
from integrations.connectors.datahub.kafka import registry, sasl
from integrations.connectors.datahub.kafka.route import Incomplete, Route, route_of
from integrations.connectors.datahub.rest import RestSink
from integrations.connectors.datahub.settings import DataHubSettings
from integrations.connectors.datahub.sink import Sink

if TYPE_CHECKING:  # The producer needs the `kafka` extra, which route_of checks for.
    from integrations.connectors.datahub.kafka.producer import Producer

COUNTERS = ("kafka_backpressure_engagements", "kafka_backpressure_blocked_seconds", "kafka_undelivered")
PROBE_AGAIN_SECONDS = 30
OVERSIZE_NOTICE_SECONDS = 24 * 3600
SHORTEST_SECRET = 6  # Masking a shorter secret would garble ordinary words.


class KafkaSink(Sink):
    """The sink remembers a failing probe as `kafka_fallback`, and the last oversized message as `kafka_oversized`."""

    batch_size = 500  # One batch is in flight at a time, since Kafka's client has threads of its own.

    def __init__(self, context: Context[DataHubSettings], rest: RestSink) -> None:
        self.context = context
        self.rest = rest if context.endpoint else None
        self._producer: Producer | None = None
        self._unconfirmed: CatalogError | None = None

    def write(self, proposals: Sequence[Proposal]) -> None:
        if not proposals:
            return
        for name in COUNTERS:
            self.context.journal.count(name, 0)
        self._refuse_after_unconfirmed_write()
        if not self.works_without_gms():
            assert self.rest
            self.rest.write(proposals)
            return
        assert self._producer
        try:
            oversized = self._producer.send(proposals)
        except CatalogError as error:
            self._unconfirmed = error
            raise
        if oversized:
            self._write_oversized(oversized)

    def delete(self, urns: Sequence[str]) -> None:
        """Delete by REST, since Kafka cannot carry a hard delete. Every earlier write has been flushed by now."""
        self._refuse_after_unconfirmed_write()
        if not self.rest:
            raise Refused(
                f"Kafka cannot carry the removal of {urns[0]}, which may keep its dataset red. "
                "Add the address of GMS as the endpoint, and replay this delivery."
            )
        self.rest.delete(urns)

    def queues_writes(self) -> bool:
        return True

    def works_without_gms(self) -> bool:
        """Probe Kafka if that is due, and say whether it works. With no REST to fall back to, raise its error."""
        try:
            self._producer = self._producer or self._connect(spare_the_wait=bool(self.rest))
        except CatalogError:
            if not self.rest:
                raise
        return self._producer is not None

    def test(self) -> list[str]:
        try:
            self._producer = self._connect(spare_the_wait=False)
        except CatalogError as error:
            raise NeedsPerson(self._fallback_notice(str(error))) from None
        found = f"Kafka has the topic {self._producer.route.topic}, and the registry has its schema."
        return [found, *(self.rest.test() if self.rest else ())]  # Removals and the fallback go by REST.

    def validate(self) -> None:
        """Check the settings if the integration chose Kafka itself. A fault in the operator's is only a warning."""
        context, connection = self.context, self.context.settings.kafka.connection
        if not context.settings.transport:
            return
        with _blaming("config.kafka.connection"):
            route = route_of(context)
        from integrations.connectors.datahub.kafka import producer

        with _blaming("config.kafka.connection.bootstrap"):
            for host, _ in route.brokers if connection.bootstrap else ():
                context.policy.check_host(host)
        with _blaming("config.kafka.connection.schema_registry_url"):
            if connection.schema_registry_url:
                context.policy.check_url(connection.schema_registry_url)
        with _blaming("config.kafka.connection.schema_registry_config"):
            registry.tls_of(context).context()
        with _blaming("config.kafka.connection.producer_config"):
            if sasl.TOKEN_URL in route.options:
                context.policy.check_url(route.options[sasl.TOKEN_URL])
            sasl.check(context, route)
            producer.make_client(route).close()

    def warnings(self) -> list[str]:
        warnings = []
        try:
            sasl.check(self.context, route := route_of(self.context))
            if fallback := self._fallback_on(route):
                warnings.append(self._fallback_notice(fallback["reason"]))
        except NeedsPerson as error:
            warnings.append(self._fallback_notice(str(error)))
        oversized = self.context.memory.get("kafka_oversized")
        if oversized and time.time() < oversized["at"] + OVERSIZE_NOTICE_SECONDS:
            warnings.append(oversized["notice"])
        if not self.rest:
            warnings.append(
                "With no endpoint the hub can only write. Add the address of GMS for it to find datasets, "
                "publish profiles, remove old assertions, discover and check."
            )
        return warnings

    def close(self) -> None:
        if self._producer:
            self._producer.close()

    def _connect(self, *, spare_the_wait: bool) -> "Producer":
        """Probe Kafka and return a producer. A probe takes seconds, so `spare_the_wait` reuses a recent failure."""
        route, memory = route_of(self.context), self.context.memory
        from integrations.connectors.datahub.kafka.producer import Producer

        fallback = self._fallback_on(route)
        if fallback and spare_the_wait and time.time() < fallback["at"] + PROBE_AGAIN_SECONDS:
            raise NeedsPerson(fallback["reason"])
        try:
            producer = Producer(self.context, route)
        except CatalogError as error:
            reason = self._without_secrets(str(error))
            memory.set("kafka_fallback", {"route": route.fingerprint, "reason": reason, "at": time.time()})
            self.context.journal.warning(self._fallback_notice(reason))
            raise
        if memory.get("kafka_fallback"):
            memory.set("kafka_fallback", None)
        return producer

    def _fallback_on(self, route: Route) -> dict | None:
        fallback = self.context.memory.get("kafka_fallback")
        return fallback if fallback and fallback["route"] == route.fingerprint else None

    def _fallback_notice(self, reason: str) -> str:
        return f"Kafka cannot be used, so results {'go by REST' if self.rest else 'wait'}. {reason}"

    def _write_oversized(self, proposals: list[Proposal]) -> None:
        notice = f"The {proposals[0].aspect} of {proposals[0].urn} is too large for Kafka (message.max.bytes)"
        if not self.rest:
            raise Refused(
                f"{notice}. Raise the limit, or add the address of GMS as the endpoint so that it goes by REST."
            )
        self.context.journal.count("kafka_oversized", len(proposals))
        self.context.journal.warning(notice := f"{notice}, so it was sent by REST.")
        self.context.memory.set("kafka_oversized", {"notice": notice, "at": time.time()})
        self.rest.write(proposals)

    def _refuse_after_unconfirmed_write(self) -> None:
        if self._unconfirmed:
            raise self._unconfirmed

    def _without_secrets(self, text: str) -> str:
        for secret in self.context.secrets.model_dump().values():
            if isinstance(secret, str) and len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except Incomplete:
        pass  # `warnings` reports it.
    except ssl.SSLError:
        raise InvalidSetting(field, "Not a usable PEM certificate, or its key is not among the secrets.") from None
    except (NeedsPerson, ValueError) as error:
        raise InvalidSetting(field, str(error)) from None
