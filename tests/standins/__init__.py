"""A stateful stand-in for each vendor, on a real loopback socket."""
