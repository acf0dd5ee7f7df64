"""A test of whether random walks explain a real tag's co-occurrence network."""

from delicious_assets.semantics.fit.comparison import TagFit, fit_tag

__all__ = ["TagFit", "fit_tag"]
