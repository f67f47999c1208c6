"""Studies: many runs from one file, stored in a folder, and ranked."""
