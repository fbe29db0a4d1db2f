"""Lloyd's algorithm on dense rows: quantised distances, bounds and passes."""
