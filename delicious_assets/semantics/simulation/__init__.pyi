from .ensemble import Simulation as Simulation
from .ensemble import simulate as simulate
