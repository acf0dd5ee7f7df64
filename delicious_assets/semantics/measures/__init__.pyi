from .measured import Measured as Measured
from .measured import measure as measure
