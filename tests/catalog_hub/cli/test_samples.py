"""Real files from the tools, each folder with its right answer in expected.json."""

import json
import os
from pathlib import Path

import pytest

SAMPLES = os.environ.get("CATALOG_HUB_TEST_SAMPLES")
CASES = sorted(path.parent for path in Path(SAMPLES).glob("**/expected.json")) if SAMPLES else []
pytestmark = pytest.mark.skipif(not SAMPLES, reason="Set CATALOG_HUB_TEST_SAMPLES to a folder of sample cases.")


def test_every_sample_gives_its_expected_counts_and_changes_nothing_when_pushed_again(cli, api):
    assert CASES
    for number, case in enumerate(CASES):
        expected = json.loads((case / "expected.json").read_text())
        api.create("datasources", name=f"warehouse{number}", type="postgres")
        command = ["push", *(case / name for name in expected["files"]), "--datasource", f"warehouse{number}"]
        command += ["--asset", expected["asset"]] if expected["asset"] else []

        done = cli(*command, "--json")

        if not expected["assets"]:
            assert (done.code, api.list("assets", datasource=f"warehouse{number}")) == (1, []), case
            continue
        reply = done.json()
        counted = [result for result in reply["results"] if not result["validation"].endswith(" build")]
        assert reply["format"] == expected["format"], case
        assert {result["asset"]["name"]: result["counts"] for result in counted} == expected["assets"], case
        assert len(counted) == len(expected["assets"]), case
        for private in ("Traceback", "@example.com", "NaN", "Infinity"):
            assert private not in done.out, case
        assert "nothing changed" in cli(*command).out, case


def test_the_badges_of_a_dbt_build_show_in_datahub(cli, api, gms, worker):
    case = Path(SAMPLES, "dbt/1.11-build")
    tables = json.loads((case / "expected.json").read_text())["assets"]
    gms.connect(api)
    urns = {name: gms.add_dataset(name) for name in tables}

    assert cli("push", case, "--datasource", "warehouse").code == 0
    worker.drain()

    # A table whose tests were all skipped is one that failed to build.
    is_red = {name: counts["failed"] or counts["errored"] or counts["skipped"] for name, counts in tables.items()}
    assert {name: gms.health(urn) for name, urn in urns.items()} == {
        name: "FAIL" if red else "PASS" for name, red in is_red.items()
    }
