"""The demo: `run` plays a round in the folder of `home`, with the three servers of `predictors`."""
