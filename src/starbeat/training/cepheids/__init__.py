"""Training the Cepheid network, and testing it in a survey's own noise."""
