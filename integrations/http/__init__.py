"""The only way out of the hub: address guard, TLS, time and size limits, retries."""
