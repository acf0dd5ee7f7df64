"""Provides the Python API that creates, opens, runs and queries a study."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import polars as pl

from delicious_assets.compute.engine import as_polars, is_frame
from delicious_assets.errors import InputError, RunError
from delicious_assets.orchestration import locate
from delicious_assets.report.drawing import Drawing, draw, drawable_figures
from delicious_assets.settings.assigning import assign_values
from delicious_assets.sources.loading import flatten_sources, load
from delicious_assets.store.catalogue import CATALOGUE
from delicious_assets.store.files import replacing
from delicious_assets.study import reviews, source_list
from delicious_assets.study.folder import StudyFolder, open_folder
from delicious_assets.study.querying import run_query
from delicious_assets.study.reviews.history import Decision
from delicious_assets.views.words import count_phrase

if TYPE_CHECKING:
    from delicious_assets.mining.periods.comparison import PeriodComparison
    from delicious_assets.orchestration.summary import RunSummary


class Study(StudyFolder):
    """Gives access to one community's settings, tables and figures."""

    def sql(self, text: str, *parameters: object) -> pl.DataFrame:
        """Run a query over the tables, with `?` for each parameter."""
        return run_query(self, text, *parameters)

    def figure(self, name: str) -> Drawing:
        """Return one of the report's figures. It shows itself in a notebook, and has `.save(path)`."""
        return draw(self, name)

    def figures(self) -> dict[str, str]:
        """Map the name of each figure that has something to show to its title."""
        return {drawing.figure.name: drawing.figure.title for drawing in drawable_figures(self)}

    def suggest_tags(self, posts: Any, *, top: int = 10) -> pl.DataFrame:
        """Suggest the `top` tags for each row of a data frame with any of `user_id`, `bookmark` and `title`.

        Each may be new, or missing. A tag comes with its `rank`, its probability (`score`) and a `reason`.
        """
        from delicious_assets.semantics.tagging.requests import TagSuggester

        return TagSuggester(self.rows, self.settings).suggest(posts, top)

    def compare_periods(self, earlier: str | int, later: str | int) -> "PeriodComparison":
        """Measure how the shares of tags, topics and sites changed between two periods, and who changed them.

        A period is written "2020", "2020-07", "2021-W51", "2020-07-14" or "2015..2017".
        """
        from delicious_assets.report.comparison.periods import compare_periods

        with duckdb.connect() as connection, self.session(connection):
            return compare_periods(self, str(earlier), str(later))

    def review_queue(self, *alerts: str, **filters: Any) -> pl.DataFrame:
        """Return the flagged rings and accounts, as `delicious review --all` lists them.

        alerts: only these flags, each by its id or a member's name.
        filters: `status`, `kind`, `search`, `min_members` and `min_posts`.
        """
        return reviews.review_queue(self, *alerts, **filters)

    def review_history(self, *alerts: str) -> pl.DataFrame:
        """Return who decided what and when, for these flags or else for all."""
        return reviews.review_history(self, *alerts)

    def decide(self, alerts: str | Sequence[str], decision: Decision, note: str = "") -> pl.DataFrame:
        """Mark flags as "cleared" or "confirmed", or confirm them and leave them out with "left_out"."""
        return reviews.decide(self, alerts, decision, note)

    def undo(self, alerts: str | Sequence[str], note: str = "") -> pl.DataFrame:
        """Undo the decision on each flag, so that the one before it holds."""
        return reviews.undo(self, alerts, note)

    def run(
        self, *, only: str | Sequence[str] = (), settings: Mapping[str, Any] | None = None
    ) -> "RunSummary":
        """Compute what is out of date, as `delicious run` does. A failed step or check raises `RunError`.

        only: assets or groups to stop at, or "live" or "papers".
        settings: values to save first, as `{"clusters.k": 4}` or `{"clusters": {"k": 4}}`.
        """
        # Reading a study's tables should not wait for Dagster to load.
        from delicious_assets.orchestration import running

        names = [only] if isinstance(only, str) else only
        summary = running.run(
            self.folder, lambda study: assign_values(study.document, settings or {}), only=names
        )
        self.reload()
        if summary.errors:
            raise RunError("\n".join(summary.errors))
        return summary

    def __repr__(self) -> str:
        headlines = (f"  - {sentence}" for sentence in self._headlines())
        return "\n".join([f"{self.title}:", *headlines, self._status_line()])

    def _repr_html_(self) -> str:
        """Return the study's title, headlines and status as HTML, for a notebook."""
        headlines = "".join(f"<li>{escape(sentence)}</li>" for sentence in self._headlines())
        return f"<h4>{escape(self.title)}</h4><ul>{headlines}</ul><p>{escape(self._status_line())}</p>"

    def _status_line(self) -> str:
        """Say how many posts the study has, how many tables are built, and how recent they are."""
        built = self.store.manifests()
        age = self.store.recency().describe_age(["report", "posts"])
        posts = count_phrase(built["posts"].rows, "post") if "posts" in built else "no posts yet"
        return f"{posts}, and {len(built)} of {len(CATALOGUE)} tables built. {age}".strip()

    def _headlines(self) -> list[str]:
        """Return the report's headlines, or [] if it is not built or would show names that must be hidden."""
        has_report = self.store.intact_manifest("report") and not self.has_real_names_to_hide()
        report = self.table("report") if has_report else pl.DataFrame()
        # A report of an earlier release marks no headlines.
        return report.filter("is_headline")["sentence"].to_list() if "is_headline" in report.columns else []


def open_study(path: str | Path | None = None) -> Study:
    """Open an existing study: by default the one named by `DELICIOUS_STUDY`, or else the demo."""
    return Study(open_folder(path).folder)


def create_study(
    path: str | Path, *, posts: Any = (), follows: Any = (), settings: Mapping[str, Any] | None = None
) -> Study:
    """Start a study, and read its sources. `.run()` then builds it.

    posts, follows: paths or data frames, alone or in a list. Files stay where they are; a frame is saved in
        the study's inbox. Asked again with the same sources, it returns the same study.
    """
    from delicious_assets.orchestration import editing

    paths = [
        Path(source).expanduser()
        for source in (*flatten_sources(posts), *flatten_sources(follows))
        if not is_frame(source)
    ]
    frames = {
        f"{kind}-{number}.parquet": as_polars(source)
        for kind, sources in {"posts": posts, "follows": follows}.items()
        for number, source in enumerate(filter(is_frame, flatten_sources(sources)), start=1)
    }
    if not (paths or frames):
        raise InputError("A study needs posts: pass a path or a data frame as posts=.")

    def configure(study: StudyFolder) -> None:
        """Give the study its settings and sources, or raise InputError if it has other sources."""
        if study.settings_file.exists() and not _has_same_sources(study, paths, frames):
            raise InputError(
                f"{study.folder}: a study with other sources is here. Use open_study, or another folder."
            )
        assign_values(study.document, settings or {})
        source_list.add_sources(study, paths)
        if frames and not study.settings_file.exists():
            _save_frames(study, frames)

    editing.prepare(locate.study_for_paths(Path(path), paths).folder, configure)
    return Study(path)


def _has_same_sources(study: StudyFolder, paths: list[Path], frames: dict[str, pl.DataFrame]) -> bool:
    """Tell whether the study's sources are exactly these paths, and its inbox exactly these frames."""
    return (
        set(source_list.listed(study)) == {path.resolve() for path in paths}
        and {file.name for file in study.inbox.glob("*")} == frames.keys()
        and all(pl.read_parquet(study.inbox / name, glob=False).equals(rows) for name, rows in frames.items())
    )


def _save_frames(study: StudyFolder, frames: dict[str, pl.DataFrame]) -> None:
    """Check that the frames can be read as sources, and write them as Parquet into the empty inbox."""
    if any(study.inbox.glob("*")):
        raise InputError(f"{study.inbox}: other files are here. Use another folder.")
    # The inbox would leave a bad frame out with a warning, where its owner expects an error.
    settings = study.settings
    load(*frames.values(), settings={"columns": settings.columns.model_dump()})
    for name, rows in frames.items():
        with replacing(study.inbox / name) as draft:
            rows.write_parquet(draft)
