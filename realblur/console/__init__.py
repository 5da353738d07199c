"""The operator's web page, and the server behind it."""
