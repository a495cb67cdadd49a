"""Taking an asset's status off a table that it no longer resolves to, before it goes to another."""

from collections.abc import Mapping
from dataclasses import replace
from uuid import UUID

from integrations.connectors.base import Outcome, Publisher, Rejected, Table, Update, Waiting
from integrations.models import Purpose
from integrations.sync.dispatch import Dispatch
from integrations.sync.parcels import Parcel
from integrations.sync.settling import Settlement
from integrations.sync.sharing import Sharers
from integrations.sync.turns import Turn

LEAVING = "leaving"  # wraps the connector's handle while the catalog works on the old table


def leave_old_tables(
    turn: Turn, settlement: Settlement, bound_for: Mapping[Parcel, str], tables: Mapping[UUID, Table]
) -> set[Parcel]:
    """`bound_for` has each parcel's new id, or "" for none. Returns those that must wait for a later round."""
    publisher = turn.connector
    assert isinstance(publisher, Publisher)
    leaving = [parcel for parcel, catalog_id in bound_for.items() if _is_leaving(parcel, catalog_id)]
    if not (leaving and publisher.one_status_per_table):
        return set()
    sharers = Sharers(turn.integration, [parcel.placement.catalog_id for parcel in leaving])

    def farewell(parcel: Parcel) -> Update:
        old = replace(tables[parcel.asset_id], catalog_id=parcel.placement.catalog_id, confirmed=True)
        handle = parcel.handle and parcel.handle[LEAVING]
        return sharers.left_by(Update(table=old, standing=None, memory=parcel.placement.memory, handle=handle))

    dispatch: Dispatch[Outcome] = Dispatch(turn)
    speakers = sharers.one_for_each_table(leaving, settlement)
    dispatch.send(speakers, lambda batch: publisher.publish([farewell(parcel) for parcel in batch]))
    outcomes = dispatch.answers.copy()
    if not dispatch.stop:  # an old table that is closed to us must not keep the status from the new one
        outcomes += [(parcel, Rejected(str(refusal))) for parcel, refusal in dispatch.refused]
        dispatch.refused.clear()
    over = []
    for parcel, outcome in outcomes:
        if isinstance(outcome, Waiting):
            settlement.add(parcel, replace(outcome, handle={LEAVING: outcome.handle}))
            continue
        over.append(parcel)
        if isinstance(outcome, Rejected):
            name, old_id = tables[parcel.asset_id].name, parcel.placement.catalog_id
            turn.journal.warning(f"{name}: its status stays on its old table, {old_id}. {outcome.reason}")
    settlement.add_failures(dispatch)
    # One that waited for a job has not been located in this round.
    free = {parcel for parcel in over if parcel.handle is None}
    for parcel in over:
        settlement.unplace(parcel)
    settlement.store_so_far()  # the rest of the round may write to the same tables
    return set(leaving) - free


def _is_leaving(parcel: Parcel, catalog_id: str) -> bool:
    if parcel.handle is not None:
        return isinstance(parcel.handle, dict) and LEAVING in parcel.handle
    return parcel.placement.purpose == Purpose.BADGE and parcel.placement.catalog_id not in ("", catalog_id)
