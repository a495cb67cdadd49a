"""Past each of these comes a quick refusal that names it."""

from catalog_hub.settings import env
from catalog_hub.settings.workers import CATALOG_HUB_WORKER_THREADS

MEGABYTE = 1024 * 1024

CATALOG_HUB_MAX_JSON_BYTES = env.number("CATALOG_HUB_MAX_JSON_BYTES", 10 * MEGABYTE, least=1)
CATALOG_HUB_MAX_JSON_DEPTH = env.number("CATALOG_HUB_MAX_JSON_DEPTH", 64, least=1)
CATALOG_HUB_MAX_RESULTS = env.number("CATALOG_HUB_MAX_RESULTS", 1000, least=1)
CATALOG_HUB_MAX_CHECKS = env.number("CATALOG_HUB_MAX_CHECKS", 10_000, least=1)
CATALOG_HUB_MAX_UPLOAD_BYTES = env.number("CATALOG_HUB_MAX_UPLOAD_BYTES", 500 * MEGABYTE, least=1)
CATALOG_HUB_MAX_GATE_DATASETS = env.number("CATALOG_HUB_MAX_GATE_DATASETS", 1000, least=1)
CATALOG_HUB_MAX_REPLY_BYTES = env.number("CATALOG_HUB_MAX_REPLY_BYTES", 64 * MEGABYTE, least=1)
CATALOG_HUB_REQUESTS_PER_MINUTE = env.number("CATALOG_HUB_REQUESTS_PER_MINUTE", 30_000, least=1)
# Gate checks that wait on a catalog at once, in each web process, and the seconds that one may take.
CATALOG_HUB_MAX_GATE_CALLERS = env.number("CATALOG_HUB_MAX_GATE_CALLERS", 4, least=1)
CATALOG_HUB_GATE_SECONDS = env.number("CATALOG_HUB_GATE_SECONDS", 25, least=1)
# Worker threads that poll for live changes at once. The rest are kept for publishing.
CATALOG_HUB_MAX_FOLLOWERS = env.number("CATALOG_HUB_MAX_FOLLOWERS", max(CATALOG_HUB_WORKER_THREADS // 4, 1), least=1)
