"""Co-occurrence networks, real or simulated, and the measures that Cattuto et al. take of them."""

from delicious_assets.semantics.measures.measured import Measured, measure

__all__ = ["Measured", "measure"]
