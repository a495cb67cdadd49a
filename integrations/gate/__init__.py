"""Is this table fit to read?"""
