"""This package turns the rows of a database's query into a Parquet file, which is read like any other."""
