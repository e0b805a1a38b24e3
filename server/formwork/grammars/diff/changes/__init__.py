"""Says in words how two schemas differ, field by field."""
