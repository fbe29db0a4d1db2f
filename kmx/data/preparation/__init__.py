"""From the columns of a table to rows of numbers: learnt once, then replayed on new rows."""
