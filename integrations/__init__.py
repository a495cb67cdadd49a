"""Everything about catalogs."""
