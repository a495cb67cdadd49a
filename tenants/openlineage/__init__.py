"""Takes OpenLineage's events over HTTP, and keeps those of namespaces that no datasource takes yet."""
