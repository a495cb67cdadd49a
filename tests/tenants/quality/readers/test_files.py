"""Files as people really have them."""

import codecs
import contextlib
import gzip
import io
import json
from itertools import permutations
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.quality.readers import files, streaming
from tenants.quality.readers.errors import OverLimit, Unusable
from tenants.quality.readers.values import MESSAGE_LENGTH, short_message
from tests.support.result_files import (
    Dbt,
    as_bytes,
    contract_check,
    contract_run,
    expectation,
    gx_validation,
    only_check,
    read,
    soda_check,
    soda_scan,
    statuses,
)

SCAN = as_bytes(soda_scan(soda_check(table="Größen")))
SAVED = {
    "with a BOM": lambda text: text.encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "as UTF-16 with no BOM": lambda text: text.encode("utf-16-le"),
    "as big-endian UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "with gzip": lambda text: gzip.compress(text.encode()),
    "with gzip, by PowerShell": lambda text: gzip.compress(text.encode("utf-16")),
    "with sorted keys and escapes": lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    "between blank lines": lambda text: f"\r\n{text}\r\n\r\n".encode(),
}


def of_every_tool():
    dbt = Dbt()
    results, manifest = dbt.build({dbt.test("id", dbt.model("Größen")): "fail"})
    others = [gx_validation(table="Größen"), json.loads(SCAN), contract_run(contract_check(model="Größen"))]
    return [results[1], manifest[1], *others]


@pytest.mark.parametrize("how", SAVED)
def test_a_file_gives_the_same_however_it_was_saved(how):
    documents = of_every_tool()

    saved = read(*(SAVED[how](as_bytes(each).decode()) for each in documents))

    assert len(saved.runs) == len(saved.formats) == 4
    assert saved.runs == read(*documents).runs


def test_files_are_known_by_their_content_in_any_order():
    for documents in permutations(of_every_tool()[:3]):
        assert statuses(read(*zip(["manifest.json", "a.txt", "results"], documents, strict=True))) == {
            "shop.analytics.Größen": {"id": "failed"},
            "raw.Größen": {"expect_column_values_to_not_be_null(id)": "passed"},
        }


@pytest.mark.parametrize("word", [b"NaN", b"Infinity", b"-Infinity", b"1e999"])
def test_a_number_that_json_lacks_becomes_null(word):
    scan = as_bytes(soda_scan(soda_check(name='Not "NaN", nor Infinity'))).replace(b'"value": 5', b'"value": ' + word)

    check = only_check(read(scan))

    assert (check["name"], check["observed"]) == ('Not "NaN", nor Infinity', None)


def test_a_whole_number_is_the_same_with_or_without_its_point():
    checks = [only_check(read(gx_validation(expectation(column)))) for column in (10, 10.0, 10.5)]

    assert checks[0]["key"] == checks[1]["key"] != checks[2]["key"]


def with_one_value_replaced(value, junk):
    yield junk
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: changed} for changed in with_one_value_replaced(inner, junk))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in with_one_value_replaced(value[0], junk))


@pytest.mark.parametrize("junk", [None, "", -(10**30), [None], {"a": {}}], ids=repr)
def test_no_wrong_value_crashes_a_reader_or_turns_a_failure_into_a_pass(junk):
    results, manifest, *_ = of_every_tool()
    alone = [gx_validation(expectation(success=False)), soda_scan(soda_check(outcome="fail"))]
    uploads = [[results, manifest], [manifest, results], [contract_run(contract_check(result="failed"))], *zip(alone)]
    found = set()

    for first, *rest in uploads:
        for changed in with_one_value_replaced(first, junk):
            with contextlib.suppress(Unusable):
                found.update(check["status"] for run in read(changed, *rest).runs for check in run.checks)

    assert {"failed"} <= found <= {"failed", "errored"}


TRICKY_TEXT = st.lists(st.sampled_from(["NaN", "-Infinity", '"', "\\", "\\u", "d800", " ", "é", "📦"])).map("".join)


@given(st.lists(TRICKY_TEXT | st.floats()), st.booleans(), st.sampled_from(["utf-8", "utf-16"]), st.integers(32, 48))
def test_it_does_not_matter_where_a_chunk_ends(values, ensure_ascii, encoding, chunk_size):
    text = json.dumps([value[:12] if isinstance(value, str) else value for value in values], ensure_ascii=ensure_ascii)
    file = files.ResultFile("any", io.BytesIO(text.encode(encoding)), files.Allowance(10**6))

    with mock.patch.object(files, "CHUNK_SIZE", chunk_size):
        strict = b"".join(file.chunks())

    assert json.loads(strict, parse_constant=pytest.fail) == json.loads(text, parse_constant=lambda _: None)


def test_text_that_cannot_be_stored_is_marked():
    scan = json.dumps(soda_scan(soda_check(name="a\0b\ud800c"))).encode()

    assert only_check(read(scan))["name"] == "a\ufffdb\ufffdc"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (SCAN[:-20], "is truncated"),
        (SCAN[:20], "is truncated"),
        (SCAN.decode().encode("utf-16")[:-21], "is truncated"),
        (gzip.compress(SCAN)[:-20], "is truncated"),
        (gzip.compress(SCAN)[:10] + b"\xff" * 50, "damaged gzip"),
        (SCAN.decode().encode("cp1252"), "not in UTF-8"),
        (SCAN + b"\nAll is good.", "more text after"),
        (SCAN + SCAN, "more text after"),
        (SCAN.replace(b'"pass"', b"zoe@example.com"), "not valid JSON"),
        (b"checks for orders:\n  - row_count > 0", "is not JSON"),
        (b"PK\x03\x04\x14\x00\x00\x00", "is not JSON"),
        (b"[]", "not an object"),
        (b'{"name": "a package", "metadata": 1}', "not a result file"),
        (as_bytes(soda_scan() | {"checks": {}}), "At checks: Must be a list"),
        (as_bytes(soda_scan(soda_check(table=["zoe@example.com"]))), r"At checks\.0\.table"),
        (as_bytes(soda_scan(soda_check()) | {"scanEndTimestamp": "noon"}), "At scanEndTimestamp: Must be an ISO"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name_and_cause_and_is_not_quoted(content, cause):
    with pytest.raises(Unusable, match=rf"bad\.json .*{cause}") as refusal:
        read(gx_validation(), ("bad.json", content))

    assert "zoe" not in str(refusal.value)


def test_a_file_that_is_cut_anywhere_is_refused():
    for length in range(len(SCAN)):
        with pytest.raises(Unusable):
            read(SCAN[:length])


def test_deep_nesting_is_refused_where_it_would_be_kept_and_passed_over_elsewhere():
    deep = b"[" * 5000 + b"]" * 5000
    kept, passed_over = (as_bytes(gx_validation(each)) for each in (expectation("X"), expectation(meta="X")))

    with pytest.raises(Unusable, match="limit of 64 levels"):
        read(kept.replace(b'"X"', deep))
    assert only_check(read(passed_over.replace(b'"X"', deep)))["status"] == "passed"


def test_a_value_may_span_many_chunks_up_to_a_limit(monkeypatch):
    scan = soda_scan(soda_check()) | {"queries": [{"sql": "select 1; " * 100_000}]}

    assert only_check(read(scan))["status"] == "passed"
    monkeypatch.setattr(streaming, "LONGEST_VALUE", 500_000)
    with pytest.raises(Unusable, match="single value longer than the limit"):
        read(scan)


def test_the_limit_counts_all_files_once_and_after_decompression():
    packed = gzip.compress(SCAN)

    assert len(read(packed, packed, limit=2 * len(SCAN)).runs) == 2
    with pytest.raises(OverLimit):
        read(packed, packed, limit=2 * len(SCAN) - 1, skip_unusable=True)


@pytest.mark.parametrize(
    "rest",
    [
        'Traceback (most recent call last):\n  File "/home/zoe/run.py"',
        '\n  File "/home/zoe/run.py", line 1',
        "\n\tat org.apache.Zoe.run(Zoe.java:1)",
        "\nDETAIL:  Key (email)=(zoe@example.com) is duplicated.",
        "[SQL: select 'zoe']",
        "Failing row contains (1, zoe).",
    ],
)
def test_a_message_ends_before_a_stack_or_a_row(rest):
    assert short_message(f"Database\n  Error {rest}") == "Database Error"


def test_a_long_message_is_cut():
    assert len(short_message("word " * 1000)) == MESSAGE_LENGTH
