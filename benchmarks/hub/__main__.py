"""Run the benchmarks on a real hub. They use a mock GMS, unless BENCHMARK_GMS_URL names one that may be written to."""

import argparse
import importlib
import os
from contextlib import nullcontext

from benchmarks.hub.bench import Bench
from benchmarks.hub.mock_gms import running_mock_gms

NAMES = ("publish", "latency", "intake", "validations", "full_scan", "lists", "upstream", "organizations", "memory")

parser = argparse.ArgumentParser(prog="python -m benchmarks.hub", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; by default all")
parser.add_argument("--datasets", type=int, default=12_000, help="in the mock GMS (default: %(default)s)")
parser.add_argument("--latency-ms", type=float, default=20, help="that the mock GMS adds (default: %(default)s)")
parser.add_argument("--scale", type=float, default=1, help="multiplies every size: 0.01 only shows that they run")
arguments = parser.parse_args()
chosen = arguments.names or NAMES
if unknown := set(chosen) - set(NAMES):
    parser.error(f"No such benchmark: {', '.join(unknown)}")
if arguments.scale <= 0:
    parser.error("--scale must be above 0.")

if outside_url := os.environ.get("BENCHMARK_GMS_URL"):
    gms = nullcontext(outside_url)
else:
    gms = running_mock_gms(max(round(arguments.datasets * arguments.scale), 2), arguments.latency_ms)

with gms as url, Bench(url, os.environ.get("BENCHMARK_GMS_TOKEN", ""), arguments.scale) as bench:
    for name in (each for each in NAMES if each in chosen):
        importlib.import_module(f"benchmarks.hub.{name}").measure(bench)
