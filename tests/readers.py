"""Players that know a game only by the text that a language model would get."""

import itertools
import re

POSES = [
    f"{top}n{north}" for top in range(1, 7) for north in range(1, 7) if north not in (top, 7 - top)
]


def listed_choices(prompt):
    """Every choice that a prompt lists, spelt out."""
    lines = prompt.partition("The legal choices follow.")[2].splitlines()
    groups = [group for line in lines if line.startswith("  ") for group in line.split(";")]
    return [
        " ".join(words)
        for group in groups
        for words in itertools.product(*map(_alternatives, group.split()))
    ]


def _alternatives(column):
    return [
        full
        for word in column.split("|")
        for full in ([pose for pose in POSES if pose[0] == word] if word.isdigit() else [word])
    ]


def reader(messages):
    """Sends its dice to their fronts, the framed one first, and then one to the centre."""
    text = "\n".join(message["content"] for message in messages)
    centre = re.search(r"on the centre, (\w+),", text)[1]
    fronts = {c: f.split() for c, f in re.findall(r"^(\w+) \(player.*fronts (.*?),", text, re.M)}
    colours = {
        die.split()[0]: colour
        for colour, dice in re.findall(r"^(red|yellow|blue|green): (.*)", text, re.M)
        for die in dice.split(", ")
    }
    qualified = "".join(re.findall(r"Qualified: (.*)", text))

    def gain(choice):
        origin, target, *_ = [*re.findall(r"\b[a-m]\d+", choice), None, None]
        if target is None or choice.startswith("swap"):
            return 0.5 * (origin is not None and target is None)  # a set may help the next move
        colour = colours[origin]
        running = colour in qualified and "The cube is on the centre" not in text
        goal = centre if running else fronts[colour][0]
        arrives = (target in fronts[colour]) - (origin in fronts[colour])
        gained = _distance(origin, goal) - _distance(target, goal)
        return gained + 99 * (target == centre) + 5 * arrives * (not running)

    return f"This gains the most: [{max(listed_choices(text), key=gain)}]"


def _distance(one, other):
    return abs(ord(one[0]) - ord(other[0])) + abs(int(one[1:]) - int(other[1:]))
