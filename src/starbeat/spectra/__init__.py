"""What proposes frequencies: the periodogram, the box search and the sampling window. It decides nothing."""
