"""PPO in TorchRL, with its own MLP, on the vector environment. It ends as an ONNX file.

python torchrl_ppo.py [STEPS]
otonakodomo match torchrl.onnx random
"""

import sys

import gymnasium
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

STEPS = 400_000
GAMES = 128
ROLLOUT = 32  # steps of each game
EPOCHS = 2
BATCH = 512
LEARNING_RATE = 2e-3


class Games(EnvBase):
    """The vector environment. Its games restart by themselves, so a reset only looks at them."""

    def __init__(self, seed):
        super().__init__(batch_size=[GAMES])
        self.games = gymnasium.make_vec("otonakodomo_env:OtonakodomoDense-v0", GAMES, max_rounds=40)
        self._set_seed(seed)
        ids = int(self.games.single_action_space.n)
        self.action_spec = Categorical(ids, [GAMES])
        self.observation_spec = Composite(
            observation=Unbounded(self.observations.shape),
            action_mask=Binary(ids, (GAMES, ids), dtype=torch.bool),
            shape=[GAMES],
        )
        self.done_spec = Composite(
            {key: Binary(1, (GAMES, 1), dtype=torch.bool) for key in ("terminated", "truncated")},
            shape=[GAMES],
        )

    def _set_seed(self, seed):
        self.observations, self.info = self.games.reset(seed=seed)

    def _reset(self, _):
        masks = self.info["action_mask"].astype(bool)
        seen = {"observation": self.observations, "action_mask": masks}
        return TensorDict(seen, [GAMES]).clone()

    def _step(self, now):
        actions = now["action"].numpy()
        self.observations, rewards, terminated, truncated, self.info = self.games.step(actions)
        step = self._reset(now)
        # TorchRL wants the last observation of a game that ended, and not the next game's first.
        for game in (terminated | truncated).nonzero()[0]:
            step["observation"][game] = torch.from_numpy(self.info["final_obs"][game])
        step["reward"] = torch.tensor(rewards[:, None], dtype=torch.float32)
        step["terminated"] = torch.tensor(terminated[:, None])
        step["truncated"] = torch.tensor(truncated[:, None])
        return step


def train(steps=STEPS, seed=0):
    """After each update, yields the steps so far and the network of the logits."""
    torch.manual_seed(seed)
    env = Games(seed)
    features = env.observation_spec["observation"].shape[1]
    ids = env.action_spec.n
    network = MLP(features, ids, num_cells=[128, 128], activation_class=torch.nn.ReLU)
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(features, 1, num_cells=[128, 128], activation_class=torch.nn.ReLU))
    gae = GAE(gamma=0.97, lmbda=0.75, value_network=critic, average_gae=True)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02)
    optimizer = torch.optim.Adam(ppo.parameters(), LEARNING_RATE)

    now = env.reset()
    for done in range(0, steps, GAMES * ROLLOUT):
        with torch.no_grad():
            played = []
            for _ in range(ROLLOUT):
                step, now = env.step_and_maybe_reset(actor(now))
                played.append(step)
            samples = gae(torch.stack(played, 1)).reshape(-1)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(samples)).split(BATCH):
                losses = ppo(samples[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        yield done + len(samples), network


if __name__ == "__main__":
    for done, network in train(*map(int, sys.argv[1:])):  # noqa: B007
        print(f"{done:,} steps", end="\r")
    names = {"input_names": ["observation"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), torch.zeros(64, 620), "torchrl.onnx", **names)
