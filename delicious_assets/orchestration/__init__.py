"""Runs the steps through Dagster: definitions, executors, the schedule and sensors, and run history."""
