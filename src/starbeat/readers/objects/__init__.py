"""Step 3: extract the measurements of each block, and assemble them into light curves."""
