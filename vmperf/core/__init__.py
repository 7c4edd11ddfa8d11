"""Types and helpers that every stage shares: labels, units, diagnostics and the frame schema."""
