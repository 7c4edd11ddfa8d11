"""Publish a report directory to another system."""
