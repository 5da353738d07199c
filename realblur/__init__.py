"""The command line, the operator console and the dataset tools."""
