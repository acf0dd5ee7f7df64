from .search import Trends as Trends
from .search import find_trends as find_trends
