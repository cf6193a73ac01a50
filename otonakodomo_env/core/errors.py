"""What a refused action raises."""


class IllegalActionError(ValueError):
    """A valid action id that the rules do not allow now.

    Examples:
        >>> Game().apply(0)
        Traceback (most recent call last):
        IllegalActionError: action 0 (1n2) is illegal: player 0 must first roll 5 dice
    """


class MalformedActionError(ValueError):
    """Something that is not an action id at all.

    Examples:
        >>> Game().action_id("z9")
        Traceback (most recent call last):
        MalformedActionError: 'z9' names no action: player 0 must first roll 5 dice
    """
