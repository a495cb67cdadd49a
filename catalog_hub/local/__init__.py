"""What `up` runs on one machine: a state folder, a private PostgreSQL, and supervision."""


class CannotStart(Exception):
    """Its text names the cause and the fix."""
