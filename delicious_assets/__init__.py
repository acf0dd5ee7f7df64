"""Study a tagging community.

`open_study(path)` reads a study's tables. The analyses in `mining` and `semantics` need no study.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from delicious_assets.study import Study

__all__ = ["open_study"]


def open_study(path: "str | Path | None" = None) -> "Study":
    """An existing study: by default the one named by `DELICIOUS_STUDY`, or else the demo."""
    # Imported here, so that the command line's help and the pure analyses do not load the store.
    from delicious_assets import study

    return study.open_study(path)
