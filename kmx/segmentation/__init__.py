"""Clustering one file with no config: choosing k, the saved model and the files written."""
