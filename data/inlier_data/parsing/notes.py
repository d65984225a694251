"""Notes on how a user's file was read. A plain string is one that the user may have to act on."""


class Routine(str):
    """A note that only says what was done, as anyone would expect. A page folds these away."""

    __slots__ = ()
