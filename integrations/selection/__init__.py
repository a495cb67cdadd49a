"""Selects assets by filters and by search, and reads their badges, for the API and the admin alike."""
