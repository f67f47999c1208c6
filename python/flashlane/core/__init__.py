"""What every layer shares: drives, the settings and result of a run, and diagnostics."""
