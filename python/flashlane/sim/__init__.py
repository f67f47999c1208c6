"""The path of one run, from its inputs to its result and its files."""
