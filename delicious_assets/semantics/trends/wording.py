"""This module puts the kinds of `tag_bursts` into words. Any is a surge, and only a passing one a burst."""

KIND_WORDS = {
    "passing": "burst",
    "lasting": "lasting rise",
    "debut": "debut",
    "too_early": "too early to say",
}
KIND_SQL = (
    "CASE kind " + " ".join(f"WHEN '{kind}' THEN '{words}'" for kind, words in KIND_WORDS.items()) + " END"
)
KINDS_CAPTION = "A burst fell back, a lasting rise stayed up, and a debut is the arrival of a new tag."
