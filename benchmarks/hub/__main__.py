import argparse
import importlib
import os

from benchmarks.hub.bench import Bench

NAMES = ("publish", "latency", "intake", "walk", "lists", "organizations")

parser = argparse.ArgumentParser(prog="python -m benchmarks.hub", description="The GMS is named by BENCHMARK_GMS_URL.")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; by default all")
chosen = parser.parse_args().names or NAMES
if unknown := set(chosen) - set(NAMES):
    parser.error(f"No such benchmark: {', '.join(unknown)}")
if "BENCHMARK_GMS_URL" not in os.environ:
    parser.error("Set BENCHMARK_GMS_URL, and BENCHMARK_GMS_TOKEN if it needs one. It will be written to.")

with Bench(os.environ["BENCHMARK_GMS_URL"], os.environ.get("BENCHMARK_GMS_TOKEN")) as bench:
    for name in (each for each in NAMES if each in chosen):
        importlib.import_module(f"benchmarks.hub.{name}").measure(bench)
