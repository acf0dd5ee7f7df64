"""The formats. Each is a module with one function, registered here, that returns nothing for other files."""

from collections.abc import Callable

from delicious_assets.errors import InputError
from delicious_assets.sources.file import File
from delicious_assets.sources.formats import generic, hetrec
from delicious_assets.sources.records import NotData, Part
from delicious_assets.sources.table import delimited_table

SETS: dict[str, Callable[[dict[str, File]], list[Part]]] = {"hetrec": hetrec.read}


def read(file: File) -> list[Part]:
    """The parts of a file, in the first format that recognises it."""
    if not file.head and file.suffix == ".csv":
        raise InputError("is empty")
    table = delimited_table(file)
    if table and (part := generic.read(table)):
        return [part]
    raise NotData("not posts or follows in any known format")
