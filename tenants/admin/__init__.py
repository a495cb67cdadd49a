"""The organization's admin site, and what its pages share."""
