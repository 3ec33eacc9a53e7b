"""The two ways in which work can fail. Their messages are written for users."""


class InputError(Exception):
    """A policy, a dump or an argument is wrong. Nothing was evicted."""


class LimitError(InputError):
    """A file is too large or too deep to be read to its end."""


class ClusterError(Exception):
    """The cluster could not be reached, or refused a request."""
