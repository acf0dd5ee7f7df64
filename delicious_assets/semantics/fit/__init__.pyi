from .comparison import TagFit as TagFit
from .comparison import fit_tag as fit_tag
