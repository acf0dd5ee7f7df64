"""Names the link models. The report imports this module, so it needs no numerical library."""

from typing import NamedTuple


class Model(NamedTuple):
    """Identifies a link model by the data that it sees (`evidence`) and by its method (`name`)."""

    evidence: str
    name: str

    @property
    def is_aligned(self) -> bool:
        """Return whether the model uses kernel target alignment."""
        return self.name.startswith("aligned")

    @property
    def uses_ties(self) -> bool:
        """Return whether the model reads the follow graph."""
        return "graph" in self.evidence


KERNELS = {"tags": ["tags"], "bookmarks": ["bookmarks"], "both": ["bookmarks", "tags"]}
"""The cosine kernels that each kind of evidence stands for."""

ALWAYS_TIE, RANDOM_TRAITS = Model("none", "always_tie"), Model("none", "random_traits")
POST_TREES, UNTIMED_TREES = Model("both", "boosted_trees"), Model("both", "boosted_trees_untimed")
ADAMIC_ADAR, MOST_POPULAR = Model("graph", "adamic_adar"), Model("graph", "most_popular")
GRAPH_TREES = Model("both+graph", "boosted_trees")
PAPER_MODELS = (
    ALWAYS_TIE,
    *(Model(evidence, name) for evidence in KERNELS for name in ("svm", "aligned_svm")),
    Model("both", "aligned_svm_as_printed"),
)
MODELS = (*PAPER_MODELS, RANDOM_TRAITS, POST_TREES, MOST_POPULAR, ADAMIC_ADAR, GRAPH_TREES)
