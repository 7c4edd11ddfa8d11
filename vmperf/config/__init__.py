"""The study file, its settings and path patterns."""
