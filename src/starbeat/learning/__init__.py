"""Features, the networks' forward pass, and trained weights."""
