"""Flashlane beside MQSim and SSDsim: the cases, an adapter for each program, and the table."""
