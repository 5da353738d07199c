"""Measurements of accuracy, speed and endurance. docs/benchmarks.md gives the commands and the figures."""
