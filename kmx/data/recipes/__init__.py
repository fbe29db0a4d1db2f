"""Each file here is one recipe, named after it."""
