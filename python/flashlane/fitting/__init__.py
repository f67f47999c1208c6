"""Fits a drive's keys to measurements of a real one."""
