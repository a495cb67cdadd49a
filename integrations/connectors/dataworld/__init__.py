"""data.world: one quality insight for each asset."""
