"""General tools for computing: the SQL engine, compiled kernels, spilling, integer codes and statistics."""
