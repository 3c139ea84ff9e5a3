"""Failures of the database, in words fit to show the operator."""


class StorageError(Exception):
    """The database cannot be used. The message says why, and holds no password."""


class StorageUnavailable(StorageError):
    """The database is full, locked or away. Trying again later may work."""
