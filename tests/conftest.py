import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from hypothesis import HealthCheck, settings
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from examples.make_pumps import pump_rows
from tests.postgres import Postgres, find_postgres
from tests.serving import ROOT, running
from wearline import Predictor
from wearline.model.simulate import simulate_life
from wearline_train.cli import main as train

pytest.register_assert_rewrite("tests.promises")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped under FAIL_ON_SKIP: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """As in the commands. Idle threads would spin on the core that the other worker needs."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def tool():
    """Finds a program on PATH, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def cmapss_dir():
    return Path(os.environ.get("CMAPSS_DIR") or pytest.skip("CMAPSS_DIR does not point at NASA's data"))


@pytest.fixture(scope="session")
def predictor():
    return Predictor()


@pytest.fixture(scope="session")
def life(predictor):
    """A synthetic engine from new to failed: `life[:40]` is healthy, and `life[:-15]` critical."""
    readings = simulate_life(
        replace(predictor.spec, courses=predictor.spec.courses[:1]), np.random.default_rng(1)
    )
    readings.flags.writeable = False
    return readings


@pytest.fixture(scope="session")
def server():
    """The shipped model with default settings. A test that reads metrics should start its own."""
    with running() as started:
        yield started


PUMP_OPTIONS = [
    "--period",
    "1d",
    "--setting",
    "Speed (rpm)",
    "--failed-column",
    "Failed",
    "--critical",
    "45",
    "--healthy",
    "150",
]


@pytest.fixture(scope="session")
def pump_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pumps") / "pumps.csv"
    subprocess.run([sys.executable, ROOT / "examples/make_pumps.py", path], check=True)
    return path


@pytest.fixture(scope="session")
def pump_model(pump_file, tmp_path_factory, worker_id):
    """A model of synthetic pumps, with its own channels and thresholds, and RUL in days. Workers share it."""
    own = tmp_path_factory.getbasetemp()
    path = (own if worker_id == "master" else own.parent) / "pumps.onnx"
    with FileLock(path.with_suffix(".lock")):
        assert path.exists() or train(["fit", str(pump_file), "--out", str(path), *PUMP_OPTIONS]) == 0
    return path


@pytest.fixture(scope="session")
def windows(life):
    """Requests made from a synthetic engine, by what they should do to an alert."""
    faulty = life[:40].astype(object)
    faulty[:, 13] = None  # sensor_11
    rows = {
        "critical": life[:-15],
        "worse": life[:-3],
        "clear": life[:40],
        "thin": life[:3],
        "faulty": faulty,
        "refused": np.full(life[:40].shape, None),
    }
    return {name: {"window": window.tolist(), "cycle": len(window)} for name, window in rows.items()}


@pytest.fixture(scope="session")
def send(windows):
    """Posts one of `windows`, checks that the model saw it as meant, and returns the reply."""

    def post(server, kind, asset_id=None, **options):
        response = server.client.post("/predict", json=windows[kind] | {"asset_id": asset_id} | options)
        assert response.status_code == (422 if kind == "refused" else 200), response.text
        reply = response.json()
        assert (reply.get("state") == "critical") == (kind in ("critical", "worse"))
        return reply

    return post


@pytest.fixture(scope="session")
def pump():
    """A new synthetic pump's readings from new to failed, without its absent days."""
    readings = np.array([row[3:8] for row in pump_rows(1, seed=4)], float)
    readings.flags.writeable = False
    return readings


@pytest.fixture(scope="session")
def postgres():
    with Postgres(find_postgres() or pytest.skip("PostgreSQL is not installed")) as started:
        yield started


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def new_store(request, tmp_path_factory):
    """Gives the location of an empty store, on each database in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    return lambda: str(tmp_path_factory.mktemp("store") / "wearline.db")
