"""An organization with an invented shop, made by the same services that the API and the admin call."""
