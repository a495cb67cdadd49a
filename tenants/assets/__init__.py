"""The tables that an organization knows of, in its own schema."""
