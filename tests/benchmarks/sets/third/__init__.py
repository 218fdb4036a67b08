"""Tools that lean to faults of state. Model-written without sight of the fuzzer, and model-labelled."""
