"""Training the network that ranks candidate periods and classifies."""
