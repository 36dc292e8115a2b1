"""The NumPyro generative models, and synthetic streams drawn from them."""
