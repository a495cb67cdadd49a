"""Organizations, and what each of them owns."""
