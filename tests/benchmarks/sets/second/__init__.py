"""Agent tools, written without sight of the fuzzer. `labels.json` is model-labelled.

A witness starts from freshly imported modules and ends with the
labelled tool; an argument `{"$result": [0, "id"]}` stands for that path in the result of call 0.
"""
