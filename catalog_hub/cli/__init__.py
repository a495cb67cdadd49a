"""The `catalog-hub` command."""
