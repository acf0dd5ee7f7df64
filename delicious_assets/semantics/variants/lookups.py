"""This lookup shows a tag's other spellings."""

from delicious_assets.views.lookups import Lookup

LOOKUPS = (
    Lookup(
        "tag",
        "spellings",
        "Variants",
        """SELECT tag, variant, variant_users, reason FROM tag_variants
           WHERE tag = $name OR tag IN (SELECT tag FROM tag_variants WHERE variant = $name)""",
        position=35,
        caption="Spellings that are also used alike.",
        order="variant_users DESC, variant",
        headings={"tag": "Most used", "variant_users": "Its users", "reason": "Why"},
        links={"variant": "tag"},
    ),
)
