from .distribution import assess_power_law as assess_power_law
from .power_law import power_law_fit as power_law_fit
from .quantities import fit_distributions as fit_distributions
from .quantities import study_histograms as study_histograms
from .rank import rank_fit as rank_fit
