"""Predicts who will become whose friend, by Chen et al. 2008, section 5, and by stronger models.

evaluation = evaluate_links(posts, follows)
evaluation.scores
suggest_links(evaluation).links.pl()
"""

from delicious_assets.mining.links.evaluation import Evaluation, evaluate_links
from delicious_assets.mining.links.suggestions import Suggestions, suggest_links

__all__ = ["Evaluation", "Suggestions", "evaluate_links", "suggest_links"]
