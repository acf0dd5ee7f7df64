"""The lookup that says whether random walks explain a focus tag."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "tag",
        "walk_fit",
        "Random walks",
        "SELECT verdict FROM tag_fits WHERE network = 'tag:' || $name",
        position=90,
        form="facts",
    ),
)
