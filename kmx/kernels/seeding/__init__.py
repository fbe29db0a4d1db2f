"""k-means++ seeding, on the quantised rows that Lloyd uses."""
