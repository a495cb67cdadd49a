"""The filters of lists, tried on assets and results."""

from tests.support.api import report

MARCH_1, MARCH_2, MARCH_3 = (f"2026-03-0{day}T08:00:00Z" for day in (1, 2, 3))


def test_filters_combine_and_a_repeated_one_means_either(api, warehouse):
    lake = api.create("datasources", name="lake", type="postgres", config={"env": "DEV"})
    results = [
        report("a", checks={"id": "failed"}, finished_at=MARCH_1),
        report("b", checks={"id": "errored"}, finished_at=MARCH_2),
        report("c", datasource="lake", finished_at=MARCH_3),
    ]
    assert api.post("validation-results", results).status_code == 201
    api.change(f"assets/{api.asset('b')['id']}", external_urn={"atlan": "5f0c1c1e-7a3b-4c58-9d0e-2f6a8b1c3d4e"})

    for wanted, names in [
        ({"status": ["failed", "errored"]}, "ab"),
        ({"status": ["failed", ""]}, "a"),
        ({"status": ["failed", "passed"], "datasource": ["warehouse", "nowhere"]}, "a"),
        ({"search": ["A", "C"], "env": ["prod", "dev"]}, "ac"),
        ({"linked": "true"}, "b"),
        ({"linked": "false"}, "ac"),
        ({"domain": "Finance"}, ""),
        ({"checked_since": "1792-04-29T17:34:12-21:59"}, "abc"),
    ]:
        assert sorted(each["name"] for each in api.list("assets", **wanted)) == list(names), wanted
    for wanted, names in [
        ({"since": MARCH_2}, "cb"),
        ({"until": MARCH_2}, "a"),
        ({"since": "2026-03-01T10:01:00-21:59", "until": "2026-03-03T06:01:00+22:00"}, "b"),
        ({"since": "2026-03-02", "until": "2026-03-03"}, "b"),
        ({"datasource": lake["id"]}, "c"),
        ({"datasource": ["lake", "warehouse"], "status": ["passed", "failed"]}, "ca"),
        ({"env": "prod"}, "ba"),
    ]:
        assert [each["asset"]["name"] for each in api.list("validation-results", **wanted)] == list(names), wanted


def test_a_wrong_value_is_refused_and_an_unknown_parameter_is_named(api):
    for path, wrong in [
        ("assets", {"status": ["red", "failed"]}),
        ("assets", {"linked": "maybe"}),
        ("assets", {"format": "xml"}),
        ("validation-results", {"since": "Monday"}),
        ("validation-results", {"until": "9999-12-31T23:00:00-02:00"}),
    ]:
        reply = api.get(path, **wrong)
        assert (reply.status_code, reply.json().keys()) == (400, wrong.keys())

    [warning] = api.read("assets", state="failed")["warnings"]
    assert warning.startswith('"state" is not known')
    assert "status" in warning
    assert '"format"' in api.read("members", format="csv")["warnings"][0]
    assert "warnings" not in api.read("assets", status="failed", page_size=1, format="json")
    assert '"state"' in api.get("assets", state="failed", format="csv").json()["detail"]
