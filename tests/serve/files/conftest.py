import polars as pl
import pytest

from examples.make_pumps import HEADER, pump_rows


@pytest.fixture(scope="package")
def pumps():
    """The first 40 rows of three synthetic pumps, which have a few days absent and no day in common."""
    frame = pl.DataFrame(list(pump_rows(3, seed=3)), HEADER, orient="row").drop("Site", "Failed")
    frame = frame.group_by("Pump", maintain_order=True).head(40)
    assert frame["Date"].is_unique().all()
    return frame
