"""A requests adapter that checks each address as it dials it, so DNS cannot change its answer in between."""

import socket
from functools import cached_property
from ssl import SSLContext
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from integrations.http.addresses import AddressPolicy, Blocked
from integrations.http.deadline import Deadline
from integrations.http.tls import Tls


class _Guarded(HTTPConnection):
    def __init__(self, *args: Any, policy: AddressPolicy, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.policy = policy

    def _new_conn(self) -> socket.socket:
        # The vetted address is dialled; the Host header, SNI and the certificate check keep the name.
        *others, last = self.policy.vet(self._dns_host.strip("[]"), self.port)
        for address in others:
            try:
                return self._dial(address)
            except OSError:
                continue
        return self._dial(last)

    def _dial(self, address: str) -> socket.socket:
        return create_connection((address, self.port), self.timeout, socket_options=self.socket_options)

    def getresponse(self) -> Any:
        assert self.sock
        Deadline.watch(self.sock)
        return super().getresponse()


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class GuardedAdapter(HTTPAdapter):
    def __init__(self, policy: AddressPolicy, tls: Tls) -> None:
        self.policy, self.tls = policy, tls
        super().__init__(pool_maxsize=32)

    @cached_property
    def _context(self) -> SSLContext:
        return self.tls.context()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] != "https":
            return host, {}
        return host, {"ssl_context": self._context, "cert_reqs": self._context.verify_mode}

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> HTTPConnectionPool:
        pool = super().get_connection_with_tls_context(*args, **kwargs)
        assert isinstance(pool, HTTPConnectionPool)
        pool.conn_kw["policy"] = self.policy
        pool.ConnectionCls = _GuardedTls if isinstance(pool, HTTPSConnectionPool) else _Guarded
        return pool

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The context has the trust; requests would add its own bundle to it."""

    def proxy_manager_for(self, *args: Any, **kwargs: Any) -> Any:
        raise Blocked("A proxy would dial addresses that the hub has not checked.")
