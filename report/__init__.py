"""Storyline summaries and plots."""
