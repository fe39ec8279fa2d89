"""Reading the files that users have: bytes to a table, a table to assets."""

import warnings
from functools import cache
from importlib import import_module

from wearline.errors import WearlineError


@cache
def load_polars() -> None:
    """To be called before a module that uses it is imported. It is slow to load, so that waits for need.

    On a processor that it was not built for, polars only warns, and then kills the process.
    """
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)
            import_module("polars")
    except RuntimeWarning:
        message = "This processor lacks AVX2, which the usual build of polars needs to read tables."
        raise WearlineError("old_processor", f"{message} Run: pip install 'polars[rtcompat]'") from None
