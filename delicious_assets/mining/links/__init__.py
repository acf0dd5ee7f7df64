"""Predicts who will become whose friend, by Chen et al. 2008, section 5, and by stronger models.

evaluation = evaluate_links(posts, follows)
evaluation.scores
suggest_links(evaluation).links.pl()
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
