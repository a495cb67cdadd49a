"""Collibra: business metadata in as tags; technical metadata and a quality metric out."""
