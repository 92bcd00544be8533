"""Step 4: divide a large input into partitions that hold whole objects."""
