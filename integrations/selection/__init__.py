"""Selects assets by filters and by search, for the API and the admin alike."""
