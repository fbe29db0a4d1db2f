"""The classifiers of the `classify` task, and their cross-validation."""
