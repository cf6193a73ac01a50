"""What a refused action raises."""


class IllegalActionError(ValueError):
    """A valid action id that the rules do not allow now."""


class MalformedActionError(ValueError):
    """Something that is not an action id at all."""
