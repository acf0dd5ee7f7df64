"""Evaluates every link model under every protocol."""

from collections.abc import Callable, Iterator
from dataclasses import field

import numpy as np
import polars as pl

from delicious_assets.common.codes import CodedPosts, code_posts
from delicious_assets.common.coverage import ACCOUNT_COLUMNS, FollowCoverage
from delicious_assets.compute.analysis import Result, analysis
from delicious_assets.compute.engine import Rows
from delicious_assets.errors import TooLittleData
from delicious_assets.mining.links import protocols
from delicious_assets.mining.links.evidence import Evidence, threads_within_memory
from delicious_assets.mining.links.model_names import KERNELS, MODELS, Model
from delicious_assets.mining.links.pairs import Pairs
from delicious_assets.mining.links.paper import PaperExperiment, run_paper_protocol
from delicious_assets.mining.links.population import JudgedPopulation, choose_population, matrix_notes
from delicious_assets.mining.links.protocols import FoldSeries
from delicious_assets.mining.links.requirements import require_follows
from delicious_assets.mining.links.scoring import FoldScore
from delicious_assets.mining.links.settings import DEFAULTS, LinkSettings
from delicious_assets.mining.links.summary import summarise_folds
from delicious_assets.mining.links.threads import single_threaded_libraries
from delicious_assets.mining.links.time_split import time_split_trial


class Evaluation(Result):
    """The link models' scores, and the data that `suggest_links` needs to refit the best of them.

    `scores` and `folds` hold the rows of the tables `link_scores` and `link_folds`.
    """

    scores: pl.DataFrame
    folds: pl.DataFrame
    evidence: Evidence = field(repr=False)
    pairs: Pairs = field(repr=False)

    def best(self, *, with_ties: bool) -> Model:
        """Return the model whose suggestions rank hidden ties highest, or the simplest among equals.

        Without `with_ties`, return the model of highest average precision among those that need no graph.
        Aligned kernels are not considered, because they cover only the users who are judged.
        """
        protocol, metric = ("paper", "average_precision")
        if with_ties and "suggested" in self.scores["protocol"]:
            protocol, metric = "suggested", "mrr"
        rows = self.scores.filter(protocol=protocol).select("evidence", "model", metric)
        score_by_model = {Model(evidence, name): value for evidence, name, value in rows.iter_rows()}
        usable = [model for model in MODELS if model.evidence != "none" and not model.is_aligned]
        return max((m for m in usable if with_ties or not m.uses_ties), key=score_by_model.__getitem__)


@analysis(posts="user_id bookmark tags", follows="fan_id user_id", accounts=ACCOUNT_COLUMNS)
def evaluate_links(
    posts: Rows,
    follows: Rows,
    *,
    accounts: Rows | None = None,
    coded: CodedPosts | None = None,
    settings: LinkSettings = DEFAULTS,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate the models of Chen et al. 2008, section 5, stronger ones, baselines and controls.

    posts: user_id, bookmark, tags and, if known, posted_at; one row for each user and bookmark.
    follows: fan_id, user_id and, if known, followed_at. A tie is a follow in both directions; where those
        are too few, any follow is predicted.
    accounts: a crawl's table of that name. Only users whose follow lists are complete are then evaluated.
    coded: the posts in integer codes, if they are at hand, which avoids encoding them again.
    """
    require_follows(follows)
    population = choose_population(
        posts, coded or code_posts(posts), FollowCoverage(follows, accounts), settings=settings, seed=seed
    )
    paper = run_paper_protocol(population, settings=settings, seed=seed)
    return extend_paper_protocol(population, paper, settings=settings, seed=seed)


def extend_paper_protocol(
    population: JudgedPopulation, paper: PaperExperiment, *, settings: LinkSettings, seed: int
) -> Evaluation:
    """Add the stronger models and the harder protocols to the paper's scores, reusing its eigenvectors."""
    community, members = population.community, population.members
    vectors = {
        name: np.array(paper.eigenvectors[name].explode(empty_as_null=False).to_numpy()).reshape(
            len(members), -1
        )
        for name in KERNELS["both"]
    }
    with single_threaded_libraries():
        evidence = Evidence(community, members, vectors, settings=settings, seed=seed)
        results, notes = _run_protocols(evidence, population)
    ours = summarise_folds(results, is_one_way=community.graph.is_one_way)
    scores = pl.concat([paper.scores, ours]).sort("protocol", maintain_order=True)
    limits = matrix_notes(community, len(community.posters), settings) + _ranking_notes(
        len(members), settings
    )
    note = " ".join([population.note, *limits, *notes])
    return Evaluation(scores, paper.folds, evidence, population.pairs, notes={"scores": note})


def _run_protocols(evidence: Evidence, population: JudgedPopulation) -> tuple[list[FoldScore], list[str]]:
    """Run every protocol that the data allow, and return the folds' scores and any notes."""
    settings, pairs = evidence.settings, population.pairs
    notes: list[str] = []

    def time_split_trials() -> list[FoldSeries]:
        """Return the trial of the split by time, and record its note."""
        trial, note = time_split_trial(
            evidence.community, population.follows, settings=settings, seed=evidence.seed
        )
        notes.append(note)
        return [FoldSeries([trial])]

    def trials_or_note(name: str, protocol: Callable[[], list[FoldSeries]]) -> list[FoldSeries]:
        """Return a protocol's trials, or record a note and return none if it has too little data."""
        try:
            return protocol()
        except TooLittleData as error:
            notes.append(f"There is no {name}: it has {error}.")
            return []

    def series() -> Iterator[FoldSeries]:
        """Yield the trials of each protocol in turn, the longest first."""
        yield from trials_or_note("split by time", time_split_trials)
        batch = evidence.batch(pairs.a, pairs.b)
        yield from protocols.cross_validation_trials(evidence, pairs, batch)
        yield from trials_or_note(
            "test on matched pairs", lambda: protocols.degree_matched_trials(evidence, pairs)
        )
        yield from trials_or_note(
            "test on unseen users", lambda: protocols.unseen_user_trials(evidence, pairs, batch)
        )

    threads = threads_within_memory(len(pairs.a), len(evidence.community.users))
    return protocols.run_until_settled(series(), settings, threads=threads), notes


def _ranking_notes(members: int, settings: LinkSettings) -> list[str]:
    """Return a sentence for each limit on the rankings that so many members exceed."""
    limits = {
        f"Rankings are for about {settings.ranked_users:,} sampled users (links.ranked_users).": (
            members > settings.ranked_users
        ),
        f"They rank hidden ties among {settings.max_ranked_candidates:,} sampled candidates, which is easier "
        "than among all (links.max_ranked_candidates).": members > settings.max_ranked_candidates,
        f"Hard non-ties and suggestions are judged for at most {settings.hard_users:,} users in a fold "
        "(links.hard_users).": members * (settings.boosted_folds or 1) > settings.hard_users,
    }
    return [sentence for sentence, is_exceeded in limits.items() if is_exceeded]
