"""The kernels of kmeans-fast."""
