from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate_links as evaluate_links
from .suggestions import Suggestions as Suggestions
from .suggestions import suggest_links as suggest_links
