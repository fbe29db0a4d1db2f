"""Fitting an algorithm to rows, and labelling new rows with what it found."""
