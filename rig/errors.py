"""The root of the errors that users are meant to read."""


class RealBlurError(Exception):
    """The job cannot be done. The message names the cause and, where there is one, the remedy."""


class ConfigError(RealBlurError):
    """A configuration cannot be read or asks for something impossible."""
