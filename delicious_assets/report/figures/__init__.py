"""Every figure, defined once for the report, the Dagster UI and export."""
