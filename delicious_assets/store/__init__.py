"""Parquet tables on disk: what they hold, how they were made, and whether they are whole."""
