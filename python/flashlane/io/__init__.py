"""Files in and out: traces, data frames, request logs, and writing whole or not at all."""
