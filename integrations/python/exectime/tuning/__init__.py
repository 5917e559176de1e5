"""`exectime tune`: a form for each layer of an ONNX model, so that it is as fast as an error budget
allows. tuner.py has the steps in order."""

DEFAULT_MIN_DB = 30.0
