"""`ChatMemory` and its implementations."""
