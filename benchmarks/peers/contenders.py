"""The servers that are compared: how each is installed and started, and the forms of request it takes."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import bodies
from benchmarks.bodies import Post
from benchmarks.engines import Sample
from benchmarks.machine import ROOT
from benchmarks.report import progress
from benchmarks.servers import HOST, WEARLINE
from wearline.model.file import shipped_model

REQUIREMENTS = Path(__file__).parent / "requirements"


@dataclass(frozen=True)
class Contender:
    """`package` also names a peer's environment and app. `arguments` go between the model and the port."""

    package: str
    forms: dict[str, Callable[[Sample], Post]]
    arguments: tuple[object, ...] = ()
    one_length: bool = False  # it cannot batch windows of different lengths

    @property
    def python(self) -> Path:
        return (
            Path(sys.executable) if self.package == "wearline" else ROOT / f".venv-{self.package}/bin/python"
        )

    def command(self) -> tuple[object, ...]:
        if self.package == "wearline":
            return WEARLINE
        app = f"benchmarks.peers.apps.{self.package}_app"
        return self.python, "-m", app, shipped_model(), *self.arguments

    def install(self) -> None:
        if self.package == "wearline":
            return
        folder, pins = self.python.parent.parent, REQUIREMENTS / f"{self.package}.txt"
        stamp = folder / "installed"
        if not stamp.exists() or stamp.read_text() != pins.read_text():
            progress(f"Installing {self.package} in {folder.name}")
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run(
                [self.python, "-m", "pip", "install", "--quiet", "--requirement", pins], check=True
            )
            stamp.write_text(pins.read_text())

    def versions(self) -> list[str]:
        """Of the server and of its onnxruntime."""
        code = f"from importlib.metadata import version as v; print(v({self.package!r}), v('onnxruntime'))"
        return subprocess.check_output([self.python, "-c", code], text=True).split()


def contenders(batch_size: int, batch_wait: int) -> dict[str, Contender]:
    """A wait helps many connections and hurts one, so the peers that can batch run both ways."""
    binary = {"binary": lambda sample: bodies.tensors([sample], binary=True)}
    mosec = {"json": lambda sample: replace(bodies.rows(sample), path="/inference")}
    unparsed = {"content-type": "text/plain"}
    kserve = {"json": lambda sample: Post("/v1/models/cmapss:predict", bodies.rows(sample).body, unparsed)}
    mlserver = {"json": lambda sample: bodies.tensors([sample], binary=False)}
    quiet = "--log-level", "error", "--address", HOST, "--port"
    return {
        "wearline": Contender(
            "wearline", {"json": bodies.rows, "faulty": bodies.rows, "objects": bodies.objects, **binary}
        ),
        "mosec-batching": Contender("mosec", mosec, (batch_size, batch_wait, *quiet)),
        "mosec": Contender("mosec", mosec, (1, 0, *quiet)),
        "kserve": Contender("kserve", kserve | binary),
        "mlserver-batching": Contender("mlserver", mlserver, (batch_size, batch_wait), one_length=True),
        "mlserver": Contender("mlserver", mlserver, (0, 0)),
        "fastapi": Contender("fastapi", {"json": bodies.rows}),
    }
