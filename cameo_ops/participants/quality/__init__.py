"""The files of quality estimation.

`judged_models` writes the model that a quality server is sent, and `estimates` reads its reply: a model with values in
it, through `confidence`, or CASP's format, through `casp_qa`. `confidence` also reads a predictor's own pLDDT.
"""
