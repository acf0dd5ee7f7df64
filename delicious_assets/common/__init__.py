"""The counts, codes and helpers that the analyses of both `mining` and `semantics` build on."""
