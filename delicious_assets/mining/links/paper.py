"""Runs the link prediction experiment of Chen et al. 2008, section 5, and nothing else."""

from dataclasses import replace

import numpy as np
import polars as pl

from delicious_assets.compute.analysis import Result
from delicious_assets.compute.kernels import thread_map
from delicious_assets.mining.links.alignment import kernel_eigenvectors
from delicious_assets.mining.links.evidence import Batch
from delicious_assets.mining.links.model_names import PAPER_MODELS
from delicious_assets.mining.links.models import fit_paper_model
from delicious_assets.mining.links.overlap import item_overlaps
from delicious_assets.mining.links.pairs import assign_folds
from delicious_assets.mining.links.population import JudgedPopulation, matrix_notes
from delicious_assets.mining.links.scoring import FoldScore, evaluate_on_pairs
from delicious_assets.mining.links.settings import LinkSettings
from delicious_assets.mining.links.summary import summarise_folds
from delicious_assets.mining.links.threads import single_threaded_libraries


class PaperExperiment(Result):
    """The rows of the tables `paper_link_scores`, `link_folds` and `link_eigenvectors`."""

    scores: pl.DataFrame
    folds: pl.DataFrame
    eigenvectors: pl.DataFrame


def run_paper_protocol(population: JudgedPopulation, *, settings: LinkSettings, seed: int) -> PaperExperiment:
    """Cross-validate the paper's SVMs, with and without kernel alignment. Only members' posts are read."""
    community, members, pairs = population.community, population.members, population.pairs
    names = community.users.gather(members)
    community = replace(community, coded=community.coded.for_users(names.to_frame()))
    usage = {"bookmarks": community.bookmarks, "tags": community.tags}
    folds = assign_folds(pairs.is_tie, settings.folds)

    def trial(fold: int) -> list[FoldScore]:
        """Train on the other folds and test on this one."""
        is_tested = folds == fold
        training = batch[~is_tested], pairs.is_tie[~is_tested]
        fits = {model: fit_paper_model(model, *training) for model in PAPER_MODELS}
        return evaluate_on_pairs("paper", fits, batch[is_tested], pairs.is_tie[is_tested])

    with single_threaded_libraries():
        vectors = kernel_eigenvectors(usage, members, settings=settings, seed=seed)
        overlaps = thread_map(
            lambda uses: item_overlaps(uses, uses.counts.data, pairs.a, pairs.b), usage.values()
        )
        cosines = {f"{name}_cosine": found["cosine"] for name, found in zip(usage, overlaps, strict=True)}
        batch = Batch(pairs.a, pairs.b, cosines, vectors, np.searchsorted(members, np.c_[pairs.a, pairs.b]))
        results = [score for scores in thread_map(trial, range(settings.folds)) for score in scores]
    users = {"user_a": community.users.gather(pairs.a), "user_b": community.users.gather(pairs.b)}
    lists = {
        name: pl.Series(rows).arr.to_list()
        if rows.size
        else pl.Series([[]] * len(rows), dtype=pl.List(pl.Float32))
        for name, rows in vectors.items()
    }
    return PaperExperiment(
        summarise_folds(results, is_one_way=community.graph.is_one_way),
        pl.DataFrame({"fold": folds + 1, **users, "is_tie": pairs.is_tie}),
        pl.DataFrame({"user_id": names, **lists}),
        notes={"scores": " ".join([population.note, *matrix_notes(community, len(members), settings)])},
    )
