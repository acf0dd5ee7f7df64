"""This module describes related tags and topics to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "topics": method_text(
        "Tags were related by the cosine similarity of their co-occurrences, and grouped into topics by a "
        "consensus (Lancichinetti and Fortunato 2012) of runs of the Leiden method (Traag et al. 2019).",
        "The resolution was {topics.resolution}.",
    ),
}
