"""Running the hub in production."""
