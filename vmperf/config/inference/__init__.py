"""Infer path patterns and label roles from the paths of result files."""
