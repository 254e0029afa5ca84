"""The built-in predictors, which model on templates. Like any participant they see the request and older structures.

Start with `predictors`. One takes a template from `template_choice`, opens it as a `template_structure`, and hands it
to the `builder`, whose steps are `proteins` and `strands`, `loops`, `ligands` (with `compounds` and `poses`),
`side_chains` and `relaxation`. A model is made of `residues`, and leaves through `confidence` and `writing`.
`quality/` has the built-in estimators of quality.
"""

from cameo_ops.baselines.predictors import BASELINES, DEMO_PREDICTORS, Prediction, Predictor

__all__ = ["BASELINES", "DEMO_PREDICTORS", "Prediction", "Predictor"]
