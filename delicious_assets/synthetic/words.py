"""A readable vocabulary without end: each topic's own words first, then ever rarer compounds."""

_TOPICS = {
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
TOPICS = [[topic, *words.split()] for topic, words in _TOPICS.items()]
GENERAL = ["web", "reference", "blog", "tools", "howto", "toread", "free", "video", "news", "fun", "web2.0"]
_KINDS = ["tips", "basics", "ideas", "guide", "archive", "notes", "links", "books", "projects", "reviews"]


def tag_name(topic: int, rank: int) -> str:
    """The tag at a rank of a topic, from 0. The topic after the last holds the tags that everyone uses."""
    words = TOPICS[topic] if topic < len(TOPICS) else GENERAL
    compound, word = divmod(rank, len(words))
    if compound == 0:
        return words[word]
    edition, kind = divmod(compound - 1, len(_KINDS))
    return f"{words[word]}-{_KINDS[kind]}{edition + 1 if edition else ''}"
