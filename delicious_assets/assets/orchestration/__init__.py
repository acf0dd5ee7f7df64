"""Turns the declared steps into Dagster definitions, and starts their runs."""
