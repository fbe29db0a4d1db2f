"""The rows to cluster, however they are stored, and the distances between them."""
