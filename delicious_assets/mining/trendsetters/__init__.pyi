from .scores import Trendsetters as Trendsetters
from .scores import trendsetters as trendsetters
