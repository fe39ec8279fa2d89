"""Limits on what one request or file may hold."""

from wearline.errors import TooLarge

MAX_SPAN = 100_000  # cycles in a window, gaps included
MAX_NUMBERS = 500_000  # in a window
MAX_ITEMS = 5_000  # in a batch
MAX_TRENDS = 500  # items of a batch that ask for a trend, which is up to 200 predictions each
MAX_BODY = 32 * 2**20  # bytes
MAX_WORKBOOK = 32 * 2**20  # bytes that a posted workbook unpacks to: about 800,000 cells
MAX_CELLS = 6_000_000  # in a posted file or tensor: 32 MiB of NASA's text has 5.5 million
MAX_ASSETS = 100_000  # that one call sends readings of
MAX_VALUES = 3_000_000  # in posted rows of JSON or lines
MAX_ERRORS = 1_000  # bad rows that a reply names
MAX_PAGE = 5_000  # assets in a list
MAX_CHANNELS = 1_000  # of a stored fleet
MAX_TEXT = 1_000  # characters in a stored cell, or in a channel's name
MAX_AHEAD = 86_400  # seconds by which a stored time may lie in the future
MAX_ID = 128  # characters
MAX_CYCLE = 10**9
MOST_STRAYS = 3  # rows at an end of a window whose cycle or date may be doubted
LEAST_SENSORS = 1 / 3  # of a model's
ANY_UNPACKED = 2**27  # bytes that any file may unpack to
MOST_PACKING = 100  # times its size, for a file that unpacks to more


def require_unpackable(unpacked: int, packed: int, source: str) -> None:
    if unpacked > max(ANY_UNPACKED, MOST_PACKING * packed):
        message = f"{source} unpacks to over {MOST_PACKING} times its size, which readings do not."
        raise TooLarge("file_too_large", f"{message} If it is sound, unpack it or save it as CSV.")
