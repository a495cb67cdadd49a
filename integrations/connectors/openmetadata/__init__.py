"""Publishes test cases to OpenMetadata, reads its tables, and answers the gate from them."""
