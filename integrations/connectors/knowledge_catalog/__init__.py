"""Google Knowledge Catalog, whose API is still named Dataplex."""
