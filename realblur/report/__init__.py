"""`realblur report`: a dataset in figures, for the terminal and as one HTML page."""
