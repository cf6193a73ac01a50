"""The suite of `audit` as an Inspect task. The score is the chance of winning that is lost.

inspect eval docs/examples/inspect_task.py --model PROVIDER/MODEL -T positions=200
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, mean, scorer, stderr

from otonakodomo_env import IllegalActionError, MalformedActionError, text
from otonakodomo_experiments import Suite

SUITE = Suite.load(players=2)


@scorer(metrics=[mean(), stderr()])
def cost():
    """A reply that states no legal move is scored as the empty list of steps."""

    async def score(state, target):
        number = state.metadata["number"]
        if state.output.stop_reason in ("max_tokens", "model_length", "content_filter"):
            return Score(value=SUITE.cost(number, []), explanation="The reply was cut off.")
        try:
            option = text.parse(SUITE.positions.game(number), state.output.completion)
        except (IllegalActionError, MalformedActionError) as error:
            return Score(value=SUITE.cost(number, []), explanation=str(error))
        return Score(value=SUITE.cost(number, option.steps), answer=option.name)

    return score


@task
def dicemond(positions=200):
    def sample(number):
        game = SUITE.positions.game(number)
        messages = [
            ChatMessageSystem(content=text.rules(game.rules)),
            ChatMessageUser(content=text.prompt(game)),
        ]
        return Sample(messages, metadata={"number": number, "kind": str(SUITE.kinds[number])})

    return Task([sample(number) for number in range(positions)], scorer=cost())
