"""This module describes the search for variant spellings to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_variants": method_text(
        "Two tags counted as variants if they were both spelt alike and used alike.",
        "Their use was compared with that of unrelated tags at a false discovery rate of "
        "{variants.false_discovery_rate%}.",
    ),
}
