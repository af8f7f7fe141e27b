"""Measuring recipes on held-out data, and searching for better settings."""
