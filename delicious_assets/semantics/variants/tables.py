"""Spellings of one tag."""

from delicious_assets.store.schema import Table, flag, integer, number, text

_PAIR = (
    text("tag", "The spelling that has most users.", shows="tag"),
    text("variant", "Another spelling.", shows="tag"),
    integer("users", "Users of the tag."),
    integer("variant_users", "Users of the variant."),
    number("similarity", "The cosine of the tags on the variant's bookmarks with those on the tag's."),
    number("q_value", "From the share of equally common tags that are as similar, by Benjamini-Hochberg."),
)
_ORDER = "variant_users DESC, variant"

TABLES = (
    Table(
        "tag_variants",
        "Spellings of one tag that are also used alike. `delicious suggest --aliases` prints the setting.",
        (*_PAIR, text("reason", "How they differ, and how alike their use is.", shows="prose")),
        key=("variant",),
        order=_ORDER,
    ),
    Table(
        "tag_look_alikes",
        "Every pair of tags that was tested for being spellings of one, and its control.",
        (
            *_PAIR,
            text("kind", "'spelling' (marks, spaces or accents) or 'plural'."),
            flag("is_variant", "Whether it passes, by its q-value or by `variants.sure_similarity`."),
            number(
                "control_similarity",
                "The variant's similarity with a random tag, about as common as its own.",
            ),
            flag("control_passes", "Whether that pair passes the same test."),
        ),
        key=("variant",),
        order=_ORDER,
        tier="diagnostic",
    ),
)
