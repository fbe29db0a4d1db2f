"""Reading a config, and checking the data, algorithms and metrics that it names."""
