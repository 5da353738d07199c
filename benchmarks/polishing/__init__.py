"""Makes the network of `postprocess/shake/polish.py`, from made-up streets alone."""
