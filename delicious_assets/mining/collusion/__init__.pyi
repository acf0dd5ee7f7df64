from .jaccard import monthly_jaccard as monthly_jaccard
from .search import Collusion as Collusion
from .search import find_collusion as find_collusion
