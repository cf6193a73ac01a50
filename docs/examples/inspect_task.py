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
    async def score(state, target):
        number = state.metadata["number"]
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
        rules, prompt = text.rules(game.rules), text.prompt(game)
        messages = [ChatMessageSystem(content=rules), ChatMessageUser(content=prompt)]
        return Sample(messages, metadata={"number": number, "kind": str(SUITE.kinds[number])})

    return Task([sample(number) for number in range(positions)], scorer=cost())
