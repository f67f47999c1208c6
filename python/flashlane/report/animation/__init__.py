"""The page that `--animation` writes: a small drive's blocks and pages, step by step.

`limits` refuses what cannot be drawn. `replay` turns the engine's recording into steps, each with
its sentence from `sentences` and its changes to a `picture`. `page` writes those into one file,
whose script only applies and undoes the changes: it knows nothing of how a drive works.
"""
