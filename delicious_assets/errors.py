"""The two failures that are not bugs."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the place, the cause and the way out."""


class TooLittleData(Exception):
    """The data cannot support an analysis. The message says why, and which setting would change that."""
