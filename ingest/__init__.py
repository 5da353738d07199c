"""Watching, pairing, decoding, running the pipeline, and the dataset on disk."""
