"""This package finds bursts of tags, tags that are rising or fading, and new tags that caught on.

Time is counted in periods (hours, days or months), and a tick is a period's number from 0. A window is a run
of `width` periods, known by its first tick. Its past is the windows that lie end to end before it. A block is
a run of periods whose results are cached together.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
