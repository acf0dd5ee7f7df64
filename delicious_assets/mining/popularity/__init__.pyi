from .ranking import Rankings as Rankings
from .ranking import rankings as rankings
