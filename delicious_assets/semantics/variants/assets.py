"""This step finds the variant spellings of tags, and its checks test them."""

from delicious_assets.build import Tables, table_asset, tables_of
from delicious_assets.compute.engine import Query, Rows, sql
from delicious_assets.semantics.variants import search
from delicious_assets.semantics.variants.settings import VariantSettings


def variants_lead_to_a_commoner_tag_in_one_step(tag_variants: Query) -> Rows:
    """No variant has more users than its tag, and no tag is itself a variant, since aliases do not chain."""
    return sql(
        "FROM pairs WHERE variant_users > users OR tag IN (SELECT variant FROM pairs)", pairs=tag_variants
    )


def unrelated_tags_fail_the_test_of_use(tag_look_alikes: Query) -> Rows:
    """Many unrelated tags pass the test of use too, so the variants rest on little more than spelling."""
    return sql(
        """SELECT count_if(control_passes) AS controls, count_if(is_variant) AS variants FROM pairs
           HAVING controls > 2 + variants / 5""",
        pairs=tag_look_alikes,
    )


@table_asset(
    group="what_to_suggest/suggestions",
    tables=["tag_variants", "tag_look_alikes"],
    checks=[variants_lead_to_a_commoner_tag_in_one_step],
    warnings=[unrelated_tags_fail_the_test_of_use],
)
def variants(
    posts: Query, tag_popularity: Query, titles: Query, messages: Query, settings: VariantSettings, seed: int
) -> Tables:
    """Test which tags that are spelt alike are also used alike."""
    found = search.tag_variants(
        posts, tag_popularity, titles=titles, messages=messages, settings=settings, seed=seed
    )
    return tables_of(found, tag_variants="variants", tag_look_alikes="look_alikes")
