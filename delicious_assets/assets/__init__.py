"""The Dagster graph: one module per asset group, and the mechanism that they share."""
