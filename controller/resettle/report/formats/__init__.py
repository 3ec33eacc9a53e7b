"""One module for each output format. Each has `write(report, stream)`."""
