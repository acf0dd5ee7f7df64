"""Simulation of posts by random walks and by null models."""

from delicious_assets.semantics.simulation.ensemble import Simulation, simulate

__all__ = ["Simulation", "simulate"]
