"""The application's own expected failure."""


class Refusal(Exception):
    """Something will not be done. The message is for the person who asked; `code` is for programs."""

    def __init__(self, message: str, code: str = "refused") -> None:
        super().__init__(message)
        self.code = code
