collect_ignore = ["output"]  # nbval would execute the stored notebook
