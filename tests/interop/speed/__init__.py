"""Times the generated Python stubs against redis-py."""
