"""Failures that are explained to the user in a sentence, with no traceback."""


class AlsolikedError(Exception):
    """Something went wrong that trying again may mend, such as an unreachable server."""


class PermanentError(AlsolikedError):
    """Something went wrong that a retry cannot mend, so Airflow fails the task at once."""


class InputError(PermanentError):
    """A user's file cannot be read as it is. The message names the file, the line and the cause."""


class SettingsError(PermanentError):
    """A setting is unknown, out of range, or does not suit the data."""
