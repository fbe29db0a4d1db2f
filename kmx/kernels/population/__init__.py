"""Steps of the evolutionary, harmonic and column-weighting methods."""
