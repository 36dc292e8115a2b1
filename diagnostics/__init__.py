"""Mixing checks, recovery of planted weights, and scores against gold labels."""
