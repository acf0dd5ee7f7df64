# The public API. Each name is imported when it is first used.
from .api import Study as Study
from .api import create_study as create_study
from .api import open_study as open_study
from .common.counts import monthly_activity as monthly_activity
from .definitions import build_definitions as build_definitions
from .errors import InputError as InputError
from .errors import RunError as RunError
from .errors import TooLittleData as TooLittleData
from .mining.activity.clusters import cluster_activity as cluster_activity
from .mining.collusion import find_collusion as find_collusion
from .mining.communities.search import find_communities as find_communities
from .mining.fits import assess_power_law as assess_power_law
from .mining.fits import rank_fit as rank_fit
from .mining.interests.similar import similar_users as similar_users
from .mining.links.evaluation import evaluate_links as evaluate_links
from .mining.links.suggestions import suggest_links as suggest_links
from .mining.popularity import rankings as rankings
from .mining.recommendations.suggest import suggest_bookmarks as suggest_bookmarks
from .mining.spam import find_spam as find_spam
from .mining.surprise.items import surprising_bookmarks as surprising_bookmarks
from .mining.surprise.items import surprising_tags as surprising_tags
from .mining.surprise.scores import surprising_users as surprising_users
from .mining.surprise.spear import spear as spear
from .mining.tree.features import popularity_features as popularity_features
from .mining.tree.model import popularity_tree as popularity_tree
from .mining.trendsetters import trendsetters as trendsetters
from .semantics.fit import fit_tag as fit_tag
from .semantics.measures import measure as measure
from .semantics.simulation import simulate as simulate
from .semantics.trends import find_trends as find_trends
from .semantics.variants.search import tag_variants as tag_variants
from .settings.semantics import Scenario as Scenario
from .sources import load as load
from .synthetic import community as community

__version__: str
