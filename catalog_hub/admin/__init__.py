"""The platform's admin site, sign-in, and each organization's home page."""
