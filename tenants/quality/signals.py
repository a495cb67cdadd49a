"""The signals of results and standings. Each is sent inside the transaction, so a receiver's rows commit with it."""

from django.dispatch import Signal

# `results` are new ones in which something ran, each with its asset.
results_recorded = Signal()
# The standing of `asset_ids` changed with no such result, as by a retirement.
standing_changed = Signal()
# `events` are stored ones of the type `status_changed`.
statuses_changed = Signal()
# A person retired `checks` of the `validation` of that name on `asset`, for a `reason` that may be empty.
checks_retired = Signal()
# A person undid that, and so `checks` of the `validation` on `asset` count again.
checks_restored = Signal()
# `profiles` are new ones, each with its asset.
profiles_recorded = Signal()
