"""What every layer shares: drives, and the settings and result of a run."""
