"""What an inbound run tells of its changes, and what an id may not do."""

MAPPED = [{"name": "Sensitivity", "namespace": "sensitivity"}]


def test_an_id_brings_in_no_table_that_is_outside_the_scope_by_both_names(collibra, sync):
    salaries = collibra.add_table("hr.salaries", ["amount"], Sensitivity="Secret")
    sync.asset("hr.pay", {"id": "int"}, config={"catalog": {"catalog_obj_id": salaries.id}})
    sync.configure(mapped_attributes=MAPPED)

    sync.inbound()
    sync.outbound()

    assert (sync.tags(), collibra.jobs) == ({}, {})


def test_a_dry_run_lists_each_tag_and_column_that_would_change(collibra, sync):
    sync.asset("sales.orders", tags=["sensitivity.stale"])
    collibra.add_table("sales.orders", {"id": {"Sensitivity": "High"}}, Sensitivity="Low")
    sync.configure(mapped_attributes=MAPPED)

    assert (
        "updated: sales.orders\n  + tag sensitivity.low\n  - tag sensitivity.stale\n"
        "  + column id\n  column id: + tag sensitivity.high\n"
    ) in sync.log(sync.inbound(dry_run=True))
