"""Check results and the standing that they add up to, in each organization's own schema."""
