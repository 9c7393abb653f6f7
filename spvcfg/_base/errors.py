"""The exceptions that cross layers."""


class Error(Exception):
    """The job could not be done. The message names the cause."""

    __module__ = "spvcfg"


class SeveralModulesError(Error):
    """A job that takes one module was given a file with more, and no name."""


class MalformedModuleError(Error):
    """The input cannot be decoded as a SPIR-V module.

    `offset` says where, in bytes. In a text file `line` does, and `text` is that line.
    """

    __module__ = "spvcfg"

    def __init__(
        self, message: str, offset: int = 0, help: str = "", line: int = 0, text: str | None = None
    ) -> None:
        super().__init__(message)
        self.offset = offset
        self.help = help
        self.line = line
        self.text = text
