"""Holds the program: its settings, commands and operations.

Importing this package loads nothing else, so that the client commands start at once.
"""

__version__ = "0.2.0"
