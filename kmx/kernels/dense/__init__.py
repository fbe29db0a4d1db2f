"""The k-means engine: the narrow copy, bounds and passes."""
