"""Predicts who will become whose friend, by Chen et al. 2008, section 5, and by stronger models.

evaluation = evaluate_links(posts, follows)
evaluation.scores
suggest_links(evaluation).links.pl()
"""

import lazy_loader

# Every command imports this package for its settings and tables, and must not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
