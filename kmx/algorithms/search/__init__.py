"""A search for the partition with the least SSE. docs/search.md describes the method."""
