"""Augmentation, fitting networks, and scoring them. Only `fitting` needs JAX and Optax."""
