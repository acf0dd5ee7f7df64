"""These tables hold the variant spellings of tags, and the pairs that were tested."""

from delicious_assets.store.schema import Table, flag, integer, number, text

_PAIR = (
    text("tag", "The spelling that has most users.", shows="tag"),
    text("variant", "Another spelling.", shows="tag"),
    integer("users", "Users of the tag."),
    integer("variant_users", "Users of the variant."),
    number("similarity", "The cosine of the other tags and words of the variant's bookmarks with the tag's."),
    number(
        "q_value",
        "Storey's q-value, or the p-value if that is larger. The p-value is the share of tags as common as "
        "`tag` that are at least as similar to the variant.",
    ),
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
        "Every pair of similarly spelt tags that was tested, with the result for a control pair.",
        (
            *_PAIR,
            text("kind", "How they differ: 'spelling' (marks, spaces or accents) or 'plural'."),
            flag("is_variant", "Whether use confirms that the two are one tag. If not, you may judge."),
            number(
                "control_similarity",
                "The variant's similarity with a random tag that is about as common as `tag`.",
            ),
            flag("control_passes", "Whether the control pair passes the same test."),
        ),
        key=("variant",),
        order=_ORDER,
        tier="diagnostic",
    ),
)
