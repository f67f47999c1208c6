"""Reports: pages of tables and charts that work offline, and the same charts for a paper."""
