"""These lookups show a tag's other spellings, and the look-alikes that use did not confirm."""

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
    Lookup(
        "tag",
        "look_alikes",
        "Unconfirmed look-alikes",
        """SELECT tag, variant, variant_users, similarity FROM tag_look_alikes WHERE NOT is_variant
               AND (tag = $name OR tag IN (SELECT tag FROM tag_look_alikes WHERE variant = $name))""",
        position=36,
        caption="These tags are spelt alike, but their use does not show that they are one tag.",
        hint="If you judge that they are, add them to tags.aliases in study.toml.",
        order="variant_users DESC, variant",
        headings={
            "tag": "Most used",
            "variant": "Look-alike",
            "variant_users": "Its users",
            "similarity": "Similarity in use",
        },
        links={"variant": "tag"},
    ),
)
