"""Tells whether there are ties to predict, before any numerical library is loaded."""

from delicious_assets.compute.engine import Rows, sql
from delicious_assets.errors import TooLittleData


def require_follows(follows: Rows) -> None:
    """Raise TooLittleData if nobody follows anybody."""
    if sql("SELECT 1 FROM follows LIMIT 1", follows=follows).pl().is_empty():
        raise TooLittleData("The data do not say who follows whom.")
