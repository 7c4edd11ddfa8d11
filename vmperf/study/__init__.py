"""`Study`, and the ways to build one: from a study file, from paths or from frames."""
