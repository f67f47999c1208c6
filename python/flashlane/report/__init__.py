"""Pages of tables and charts that work offline: the kit that draws them, and those of a run."""
