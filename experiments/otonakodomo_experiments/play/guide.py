"""The play page's own words on the rules, for the game that is being played. **Stars** are bold."""

from otonakodomo_env import Rules


def goal(rules: Rules) -> str:
    """The line above the board."""
    if "entry" in rules.without:
        if "cube" in rules.without:
            return "**To win,** end a move of any of your dice on the centre."
        return (
            "**To win,** end a move on the centre. First the black cube must go: it leaves once "
            "any die stands on its own framed corner."
        )
    then = "Then" if "cube" in rules.without else "Then, once the black cube has gone,"
    return (
        f"**To win,** bring three dice of one colour to its tinted far corner. {then} end a move "
        "of that colour on the centre."
    )


def rules_in_brief(rules: Rules) -> list[str]:
    """A few paragraphs, with no word of the parts that are left out."""
    without = rules.without
    turn = "Each round the dealer rolls the purple dice, and each action takes one."
    if rules.players == 2:
        turn += " You act once with each of your two colours."

    going = "slides" if "tumble" in without else "tumbles"
    jumping = "" if "jump" in without else ", and may then jump over neighbours"
    actions = (
        f"**Move** a die that shows the same face: it {going} exactly that many squares, never "
        f"straight back{jumping}. It may not stop on a rival's tinted squares. Or **set** any die "
        "to that face, or **pass**."
    )

    paragraphs = [turn, actions]
    if "entry" not in without:
        entry = (
            "A colour **qualifies** for the centre with three dice in its far corner, or two there "
            "and one on each of its diamonds."
        )
        if rules.entry == "held":
            entry += " They must stay there while a spare die enters."
        paragraphs.append(entry)
    if "swap" not in without:
        paragraphs.append(
            "A die on its own diamond may **swap** tops with another before an action."
        )
    if "cube" not in without:
        second = "" if "entry" in without else ", or to the second player to qualify"
        paragraphs.append(f"The **cube** goes to the first die on its framed corner{second}.")
    if "warp" not in without:
        paragraphs.append("If all the purple dice come alike, the dealer may **warp**.")
    return paragraphs
