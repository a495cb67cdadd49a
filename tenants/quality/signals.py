"""What quality announces. Each is sent inside the transaction, with a batch, so a listener's rows commit with it."""

from django.dispatch import Signal

# results: new ones in which something ran, each with its asset.
results_recorded = Signal()
# asset_ids: their standing changed with no such result, as by a retirement.
standing_changed = Signal()
# profiles: new ones, each with its asset.
profiles_recorded = Signal()
