import numpy as np
import polars as pl
import pytest

from delicious_assets import Study
from delicious_assets.semantics.tagging.model import fit_tag_model
from delicious_assets_tests.semantics.tagging.titled_posts import posts_with_titles, suggester, titles_of
from delicious_assets_tests.studies import new_study, run
from delicious_assets_tests.tastes import shuffled

POSTS = posts_with_titles()
LATER = {"protocol": "cut_in_time", "requests": "all"}
SECRET = "zqxwv"


@pytest.fixture(scope="module")
def model():
    return fit_tag_model(POSTS, titles_of(POSTS))


@pytest.fixture(scope="module")
def suggest(model):
    return suggester(POSTS, model.cues, model.ranker, titles_of(POSTS)).suggest


def recall(model):
    return dict(model.scores.filter(**LATER)["model", "recall_at_5"].rows())


def as_messages(posts, text, repost_of=None):
    """Return the posts, titles and messages of messages without links."""
    posts = posts.with_row_index("message_id").with_columns(pl.col("message_id").cast(pl.String), text=text)
    own = "message:" + pl.col("message_id")
    posts = posts.with_columns(repost_of=pl.lit(repost_of, pl.String), bookmark=own, title="text")
    return posts, titles_of(posts), posts.with_columns(bookmarks=pl.concat_list("bookmark"))


def test_a_title_alone_gives_its_tag_in_any_script(suggest):
    titles = [
        "The Borrow Checker, explained",
        "PostgreSQL tuning",
        "うちの子猫です",
        "ร้านอาหารใหม่",
        "Эта песня",
    ]
    found = suggest(pl.DataFrame({"title": titles}), 1)
    assert found.columns == ["title", "tag", "rank", "score", "reason"]
    assert found["tag"].to_list() == ["rust", "databases", "cats", "food", "music"]
    assert found["score"][0] > 0.8
    count = len(POSTS.filter(pl.col("tags").list.contains("rust")))
    assert found["reason"][0].startswith(f"It is on {count} of {count} posts with “")


def test_a_known_bookmark_s_title_is_used_unless_another_is_given(suggest):
    post = POSTS.filter(pl.col("tags").list.contains("music"))[0]
    found = suggest(pl.concat([post, post.with_columns(title=None), post.with_columns(title=pl.lit("x"))]))
    given, stored, other = (rows["score"][0] for rows in found.partition_by("title"))
    assert given == stored > other


def test_words_that_nobody_uses_as_tags_are_not_offered_where_tags_are_a_fixed_list(suggest):
    found = suggest(pl.DataFrame({"title": ["entirely unheard words w3"]}), 100)
    assert set(found["tag"]) == set(POSTS["tags"].explode())


def test_titles_help_the_model_and_ridge_and_do_not_once_shuffled(model):
    found = recall(model)
    assert min(found["suggested"], found["ridge_with_title"]) > 0.99
    assert max(found["ridge"], found["bll"], found["most_popular"]) < 0.4
    assert max(recall(fit_tag_model(POSTS, titles_of(shuffled(POSTS, "title")))).values()) < 0.4


def test_where_people_copy_tags_from_titles_new_words_and_a_user_s_own_spelling_are_offered():
    # The second word of a title is its tag, and no two posts share one.
    unique = pl.format("n{}x", pl.int_range(pl.len()))
    posts = POSTS.with_columns(title=pl.format("the {} of it", unique), tags=pl.concat_list(unique))
    model = fit_tag_model(posts, titles_of(posts))
    assert recall(model)["suggested"] > 0.95
    since = posts[-1].with_columns(user_id=pl.lit("ann"), bookmark=pl.lit("new"), tags=["deep-sea_maps"])
    suggest = suggester(pl.concat([posts, since]), model.cues, model.ranker).suggest
    found = suggest(
        pl.DataFrame({"user_id": ["bob", "ann"], "title": ["the okapi of it", "Deep sea map"]}), 50
    )
    assert found.filter(user_id="bob")["tag", "reason"].row(0) == ("okapi", "The title mentions it.")
    assert "The title mentions it." in found.filter(tag="deep-sea_maps")["reason"].item()


def test_planted_hashtags_predict_nothing_but_the_same_words_without_a_hash_do():
    tag = pl.col("tags").list.first()
    hashtags, words = (
        fit_tag_model(*as_messages(POSTS, pl.format(text, tag))) for text in ("so #{}", "so {}")
    )
    assert max(recall(hashtags).values()) < 0.4
    assert recall(words)["suggested"] > 0.99
    assert set(hashtags.cues["cue"].str.extract("^(?:word|stem|address):(.*)").drop_nulls()) == {"so"}


def test_a_hashtag_in_a_title_or_a_request_changes_nothing(model, suggest):
    marked = POSTS.with_columns(title=pl.col("title") + " #" + pl.col("tags").list.first())
    assert fit_tag_model(marked, titles_of(marked)).scores.equals(model.scores)
    plain, tagged = suggest(pl.DataFrame({"title": ["w1", "w1 #rust"]})).partition_by(
        "title", include_key=False
    )
    assert plain.equals(tagged)


def test_the_text_of_a_message_with_a_link_is_read():
    messages = as_messages(POSTS, pl.col("title"))[2].with_columns(
        bookmarks=POSTS.select(pl.concat_list("bookmark")).to_series()
    )
    assert recall(fit_tag_model(POSTS, None, messages))["suggested"] > 0.99


def test_reposts_do_not_give_away_their_original_s_hashtags():
    posts, titles, messages = as_messages(POSTS, pl.lit("so"))
    copies = messages.with_columns(user_id="fan of " + pl.col("user_id"), repost_of="message_id")
    model = fit_tag_model(pl.concat([posts, copies.drop("bookmarks")]), titles, pl.concat([messages, copies]))
    assert model.scores["recall_at_5"].max() < 0.45


def test_scores_are_the_planted_probabilities():
    # Each topic's tag is used with its own probability, and another tag always is.
    chances = dict(zip(POSTS["tags"].explode().unique().sort(), np.linspace(0.1, 0.9, 20), strict=True))
    posts = posts_with_titles(6000)
    chance = pl.col("tags").list.first().replace_strict(chances)
    is_used = pl.Series(np.random.default_rng(1).random(len(posts))) < chance
    noisy = posts.with_columns(
        tags=pl.when(is_used).then(pl.concat_list("tags", pl.lit("z"))).otherwise(["z"])
    )
    model = fit_tag_model(noisy, titles_of(noisy))
    asked = posts_with_titles(400, seed=2).select("user_id", "title", "tags", chance=chance)
    found = suggester(noisy, model.cues, model.ranker).suggest(asked).join(asked, ["user_id", "title"])
    own = found.filter(pl.col("tag") == pl.col("tags").list.first())
    assert len(own) >= 400
    assert (own["score"] - own["chance"]).abs().mean() < 0.1
    assert model.scores.filter(**LATER, model="suggested")["calibration_error"].item() < 0.03


def messages_csv(rows):
    return pl.DataFrame(rows, ["id", "user", "text", "created_at"], orient="row").write_csv()


def cues_with(study, text):
    return study.table("tag_cues").filter(pl.col("cue").str.contains(text))["cue"].to_list()


@pytest.fixture
def inbox():
    """Many messages about two topics, and three with a word of their own."""
    common = [
        (
            n,
            f"u{n % 9}",
            f"a {'kitten sleeps #cats' if n % 2 else 'loaf rises #bread'}",
            f"2020-01-{1 + n % 28:02d}",
        )
        for n in range(1000, 1130)
    ]
    secret = [(n, "ann", f"my {SECRET.upper()} kitten #cats", "2020-02-01") for n in (2000, 2001, 2002)]
    return {"common.csv": messages_csv(common), "secret.csv": messages_csv(secret)}


def test_withdrawn_words_leave_the_model_at_once_and_new_posts_count_at_once(inbox, tmp_path):
    study = new_study(tmp_path / "study", inbox)
    run(study.folder, "--only", "tag_cues")
    assert f"word:my {SECRET}" in cues_with(study, SECRET)
    (study.inbox / "secret.csv").write_text(messages_csv([(3000, "bob", "an oak #trees", "2020-03-01")]))
    run(study.folder, "--only", "posts", "--only", "messages")
    study = Study(study.folder)
    assert not cues_with(study, f"{SECRET}|:my")
    found = study.suggest_tags(pl.DataFrame({"user_id": [None, "bob"], "title": ["My kitten", None]}))
    assert found["tag"][0] == "cats"
    assert found.filter(user_id="bob")["tag", "reason"].row(0) == ("trees", "You used it on your only post.")


def test_under_pseudonyms_the_model_holds_no_word_of_a_message(inbox, tmp_path):
    study = new_study(
        tmp_path / "study", inbox, "[posts]\npseudonymize = true\n[schedule]\nquiet_seconds = 0"
    )
    run(study.folder, "--only", "tag_cues")
    study = Study(study.folder)
    assert set(study.table("tag_cues")["tag"]) == {"cats", "bread"}
    assert not cues_with(study, "^(word|stem|address):")
