"""`evaluate --report`: one self-contained page."""

from collections.abc import Sequence

import jinja2

from wearline.scoring.predictor import Predictor
from wearline_train.evaluate.held_out import Evaluation
from wearline_train.evaluate.out_of_fold import track
from wearline_train.report.charts import draw_all
from wearline_train.report.gains import Gains
from wearline_train.report.sections import Section


def render(
    predictor: Predictor,
    evaluation: Evaluation,
    gains: Gains,
    tested: Sequence[Section],
    validated: Section,
    faults: Section,
) -> str:
    spec = predictor.spec
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("wearline_train", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    fresh = track(evaluation.whole.answers) if evaluation.whole else None
    return templates.get_template("page.html").render(
        spec=spec,
        version=predictor.id.version,
        charts=draw_all(evaluation.out_of_fold, fresh, gains.warnings, spec),
        gains=gains,
        tested=[section for section in tested if section.rows],
        validated=validated,
        faults=faults,
    )
