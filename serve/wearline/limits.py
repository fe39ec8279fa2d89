"""Limits on what one request may hold."""

MAX_SPAN = 100_000  # cycles in a window, gaps included
MAX_NUMBERS = 500_000  # in a window
MAX_ITEMS = 5_000  # in a batch
MAX_TRENDS = 500  # items of a batch that ask for a trend, which is up to 200 predictions each
MAX_BODY = 32 * 2**20  # bytes
MAX_CELLS = 6_000_000  # in a posted file or tensor: 32 MiB of NASA's text has 5.5 million
MAX_ID = 128  # characters
MAX_CYCLE = 10**9
MOST_STRAYS = 3  # rows at an end of a window whose cycle or date may be doubted
