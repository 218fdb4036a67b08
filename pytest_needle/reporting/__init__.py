"""From findings to what the user reads: a failure, the summary, the JSON report."""
