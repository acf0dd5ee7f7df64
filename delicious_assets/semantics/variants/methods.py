"""This module describes the search for variant spellings to a reader outside the study."""

from delicious_assets.views.methods import method_text

METHODS = {
    "tag_variants": method_text(
        "Two tags counted as variants if they were both spelt alike and used alike.",
        "A tag's use was described by the other tags and the words of its bookmarks, and compared with "
        "that of unrelated tags at a false discovery rate of {variants.false_discovery_rate%}.",
        "Pairs that were clearly less alike than two samples of one tag would be were not counted.",
    ),
}
