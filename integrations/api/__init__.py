"""Integrations, their runs and deliveries, and assets, over HTTP."""
