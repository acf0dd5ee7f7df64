"""Exports all that a referee needs in order to check a paper, and rebuilds a study from that export."""
