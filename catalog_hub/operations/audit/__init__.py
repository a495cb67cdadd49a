"""Who changed which integration, token or member."""
