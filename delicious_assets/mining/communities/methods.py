"""This module describes the search for communities to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "user_communities": method_text(
        "Users were divided into communities by a consensus (Lancichinetti and Fortunato 2012) of runs of "
        "the Leiden method (Traag et al. 2019).",
        "The resolution was {communities.resolution}.",
        "A division counted only if its modularity exceeded that of rewired graphs by "
        "{communities.min_gain}.",
    ),
}
