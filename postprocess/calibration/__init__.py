"""Calibrating two cameras from chessboard views. A view is (corners, 2): x and y in the camera's own frame."""
