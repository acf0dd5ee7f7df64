from .discovery import discover as discover
from .loading import Community as Community
from .loading import load as load
from .named_columns import refuse_unknown_columns as refuse_unknown_columns
from .parsing import parse as parse
from .records import NotData as NotData
from .records import Parsed as Parsed
from .records import ReadOptions as ReadOptions
from .records import Source as Source

def pseudonym(name: str, key: str) -> str: ...
