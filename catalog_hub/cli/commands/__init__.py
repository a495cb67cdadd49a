"""The client commands, one module each. They use the standard library alone."""
