"""Runs the same seeded commands on zset and on Redis, and compares every reply."""
