"""The program. Importing this package loads nothing, so that the client commands start at once."""
