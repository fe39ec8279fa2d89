"""Health state and remaining useful life from sensor readings."""

import os

# onnxruntime reads this once, as it loads, so it is set before any module here can import it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from wearline.errors import BadInput, BadModel, Refused, WearlineError
from wearline.scoring.prediction import Prediction
from wearline.scoring.predictor import Predictor

__all__ = ["BadInput", "BadModel", "Prediction", "Predictor", "Refused", "WearlineError"]
