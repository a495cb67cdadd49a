"""The engine: queues, leases, retries, matching and bookkeeping, once for all vendors."""
