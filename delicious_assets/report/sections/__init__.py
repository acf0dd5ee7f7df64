"""The reader's questions, in order, each with its findings, figures and tables."""

from delicious_assets.report.exhibits import Figure
from delicious_assets.report.sections import (
    behaviour,
    data,
    links,
    popular,
    standing_out,
    tree,
    vocabulary,
    walks,
)

SECTIONS = tuple(
    module.SECTION for module in (data, popular, behaviour, standing_out, tree, links, vocabulary, walks)
)

FIGURES: dict[str, Figure] = {
    exhibit.name: exhibit
    for section in SECTIONS
    for group in (section.exhibits, *section.details.values())
    for exhibit in group
    if isinstance(exhibit, Figure)
}
