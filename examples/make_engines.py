"""Write engine.json and fleet.csv, which are synthetic engines for the shipped model."""

import json
from pathlib import Path

import numpy as np

from wearline import Predictor
from wearline.model.simulate import sample_fleet, simulate_life

if __name__ == "__main__":
    spec, folder = Predictor().spec, Path(__file__).parent
    window = simulate_life(spec, np.random.default_rng(1))[:-30]
    rows = ",\n".join(json.dumps(row, separators=(",", ":")) for row in window.tolist())
    text = f'{{"asset_id": "SIM-104", "cycle": {len(window)}, "window": [\n{rows}\n]}}\n'
    (folder / "engine.json").write_text(text)
    (folder / "fleet.csv").write_text(sample_fleet(spec, 10))
