"""Explains the report's technical terms, each in the place where the page first uses it."""

import re
from collections.abc import Iterable

# Each term has the pattern that finds it and its meaning.
_TERMS = {
    "Power law": (
        "[Pp]ower law",
        "A pattern of counts in which a few are huge and most are tiny, with no typical size. The larger its "
        "exponent, the rarer the huge ones.",
    ),
    "False discovery rate, q": (
        "false discovery|q",
        "The share of flukes to expect among all results that are at least this strong. Smaller is surer.",
    ),
    "95% interval": ("95% intervals?", "The range of values that the data leave plausible."),
    "Standard error": ("standard errors?", "How much a figure would typically differ in another sample."),
    "Baseline": ("[Bb]aselines?", "A simple rule that a model must beat to be of any use."),
    "Silhouette": (
        "[Ss]ilhouette",
        "How well groups are separated: 1 if they lie well apart, and 0 if they overlap entirely.",
    ),
    "Adjusted Rand index": ("Rand index", "How far two groupings agree: 1 if fully, and 0 if by chance."),
    "k-means": ("k-means", "A method that sorts items into a given number of groups around their averages."),
    "Barycentre": ("barycentre", "The average of several histories after their peaks have been aligned."),
    "z": ("z", "The number of standard deviations by which a count exceeds what chance gives."),
    "SPEAR": ("SPEAR", "A score of expertise that is high for users who are early to what experts value."),
    "R²": ("R²", "The share of the variation that a fitted line accounts for, from 0 to 1."),
    "Jaccard similarity": ("Jaccard", "The share of two sets' items that are in both, from 0 to 1."),
    "Decision tree": ("decision tree", "A model that reaches its answer through a few yes-or-no questions."),
    "Boosted trees": ("[Bb]oosted trees", "A model that adds up the answers of many small decision trees."),
    "F1": (
        "F1",
        "A score from 0 to 1 that is high only if a model finds most true cases and raises few false alarms.",
    ),
    "Precision": ("[Pp]recision", "The share of a model's picks that are right."),
    "Recall": ("[Rr]ecall", "The share of the right answers that a model finds."),
    "Folds": (
        "folds",
        "Equal parts of the data. Each in turn tests a model that was made from the rest.",
    ),
    "Modularity": (
        "[Mm]odularity",
        "The share of ties that stay within groups, less the share that chance would put there.",
    ),
    "Leiden": ("Leiden", "A method that divides a network into groups with a high modularity."),
    "Mean reciprocal rank": (
        "reciprocal rank|MRR",
        "How high the right answer stands in a list, on average: 1 for first, 0.5 for second and so on.",
    ),
    "ROC-AUC": ("ROC-AUC", "The chance that a true case is ranked above a false one. Guessing gives 0.5."),
    "SVM": ("SVMs?", "A support vector machine, which is a model that separates two kinds of case."),
    "nDCG": (
        "nDCG",
        "A score from 0 to 1 for a ranked list, in which right answers count most at the top.",
    ),
    "Ridge regression": ("[Rr]idge regression", "A linear model whose weights are kept small."),
    "Heaps' exponent": (
        "Heaps",
        "How fast new tags appear: 1 if as fast as posts do, and nearer 0 the more they slow down.",
    ),
    "Zipf's law": ("Zipf", "The rule that a tag's frequency falls as a power of its rank."),
    "Focus tag": ("focus tags?", "One of the few tags whose networks are studied in detail."),
    "Degree and strength": (
        "degree",
        "A tag's degree is the number of its ties, and its strength is the sum of their weights.",
    ),
    "Clustering": ("clustering", "The share of a tag's neighbours that are also tied to each other."),
    "Cosine similarity": ("cosine", "How alike two lists of counts are, from 0 to 1."),
    "Null model": ("null model", "Simulated data in which tags are drawn independently of each other."),
    "Backtest": ("backtests?", "A forecast from an earlier point, which is checked against what followed."),
}


def explain_new_terms(texts: Iterable[str], explained: set[str]) -> dict[str, str]:
    """Return the meaning of each term in the texts that is not yet in `explained`, and add it there."""
    own_words = re.sub("“.*?”", "", " ".join(texts))
    meanings = {
        term: meaning
        for term, (pattern, meaning) in _TERMS.items()
        if term not in explained and re.search(rf"(?<!\w)(?:{pattern})(?!\w)", own_words)
    }
    explained.update(meanings)
    return meanings
