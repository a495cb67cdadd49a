"""The signals of assets. Each is sent inside the transaction, with a batch, so a receiver's rows commit with it."""

from django.dispatch import Signal

# The datasource called `old` is locked, and is about to be stored as `new`.
datasource_renaming = Signal()
# `assets` are about to be created or renamed, and `links` to be set by hand. A receiver may raise ValidationError.
assets_proposed = Signal()
# A person has given the locked `asset` another datasource, env or name, which is about to be stored.
asset_renaming = Signal()
# What `asset_ids` show has changed.
assets_changed = Signal()
# The badges of `asset_ids` may now belong on other tables.
assets_moved = Signal()
# The checks of `asset_ids` may now hold for another time, as their datasource or env has changed.
validity_changed = Signal()
# A person changed the links of `asset`. `before` and `after` have its ids by the kind of catalog.
asset_relinked = Signal()
# `former_names` has, for each locked asset that has just been given its full name, the name that it had.
assets_completed = Signal()
# Each of `merges` has two locked assets. Whatever belongs to its `source` must move to its `target` now.
assets_merging = Signal()
# `assets` are locked, and about to be deleted. `merged` says that they live on in others.
assets_deleting = Signal()
