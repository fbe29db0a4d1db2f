"""All guessing: where the block of data is, and what each column is."""
