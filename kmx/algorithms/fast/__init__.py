"""A low SSE in little time, at large k. docs/large-k.md describes the method."""
