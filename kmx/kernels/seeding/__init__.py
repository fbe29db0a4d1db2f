"""k-means++ seeding, on the narrow copy that Lloyd uses."""
