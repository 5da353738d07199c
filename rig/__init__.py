"""What capture and ingest agree on: the configuration and the shot format."""
