"""The admin pages for integrations, their work, and assets."""
