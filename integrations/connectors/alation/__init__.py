"""Alation: Data Health values out, business metadata in, technical metadata out."""
