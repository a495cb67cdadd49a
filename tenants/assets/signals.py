"""What assets announce. Each is sent inside the transaction, with a batch, so a listener's rows commit with it."""

from django.dispatch import Signal

# assets: new or renamed by a person; links: set by hand. A listener may raise ValidationError.
assets_proposed = Signal()
# asset_ids: what they show has changed.
assets_changed = Signal()
# asset_ids: where their badges belong may have changed.
assets_moved = Signal()
# assets: locked, and about to be deleted.
assets_deleting = Signal()
