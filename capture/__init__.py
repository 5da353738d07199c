"""Cameras, trigger and the shooting loop."""
