"""Single sign-on through one OpenID Connect provider for the whole hub."""
