"""An unlimited, readable vocabulary: each topic's own words first, then ever rarer compounds."""

_WORDS_BY_TOPIC = {
    "design": "typography color css inspiration layout icons fonts logo illustration grid branding poster",
    "programming": "python javascript algorithms testing git compilers api ruby databases c++ debugging sql",
    "music": "jazz guitar vinyl piano lyrics concerts synthesizer folk radio chords opera drums",
    "cooking": "recipes baking bread vegetarian soup spices dessert pasta coffee cheese curry crêpes",
    "science": "physics biology astronomy chemistry genetics climate geology evolution math space lab data",
    "travel": "maps hiking trains hostels japan 旅行 islands cycling camping museums languages flights",
    "photography": "camera lenses portrait landscape lighting film editing darkroom macro street prints raw",
    "education": "teaching classroom courses literacy library lessons students exams reading study quiz math",
    "politics": "elections law policy history economics debate privacy rights media europe cities activism",
    "linux": "ubuntu kernel shell security networking server debian vim backup opensource hardware ssh",
    "games": "chess puzzles arcade strategy boardgames retro indie cards pixelart rpg emulator mods",
    "gardening": "seeds compost roses herbs trees bees soil orchard balcony tomatoes pruning ferns",
}
TOPICS = [[topic, *words.split()] for topic, words in _WORDS_BY_TOPIC.items()]
GENERAL_WORDS = [
    "web",
    "reference",
    "blog",
    "tools",
    "howto",
    "toread",
    "free",
    "video",
    "news",
    "fun",
    "web2.0",
]
_SUFFIXES = ["tips", "basics", "ideas", "guide", "archive", "notes", "links", "books", "projects", "reviews"]


def tag_name(topic: int, rank: int) -> str:
    """Return the name of a topic's tag at `rank`, from 0. Topic `len(TOPICS)` holds the general tags."""
    words = TOPICS[topic] if topic < len(TOPICS) else GENERAL_WORDS
    compound, word = divmod(rank, len(words))
    if compound == 0:
        return words[word]
    edition, suffix = divmod(compound - 1, len(_SUFFIXES))
    return f"{words[word]}-{_SUFFIXES[suffix]}{edition + 1 if edition else ''}"
