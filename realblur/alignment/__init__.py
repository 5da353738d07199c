"""`realblur align`: pairs from anywhere, singly or by the folder."""
