"""Frames to text: numbers, tables, summaries and a writer per markup."""

FORMATS = ("text", "csv", "json", "markdown", "mediawiki", "html", "latex", "junit")
