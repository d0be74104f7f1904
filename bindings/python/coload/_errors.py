class Error(RuntimeError):
    """A failure of the library. `status` is its name in C, such as "COLOAD_NOT_FOUND"."""

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])
