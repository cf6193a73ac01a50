"""Self-play PPO in TorchRL, through its PettingZoo wrapper. All seats share one policy.

python torchrl_ppo.py
otonakodomo match torchrl_ppo:Trained random
"""

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import otonakodomo_env

GAMMA, PLANES = 0.99, ("players", "observation", "observation")


class Network(nn.Sequential):
    def __init__(self, outputs):
        super().__init__(nn.Flatten(-3), nn.Linear(24 * 81, 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, planes):
        return super().forward(planes.float() / 6)


class Trained:
    def __init__(self):
        self.network = Network(115)
        self.network.load_state_dict(torch.load("torchrl.pt", weights_only=True))

    def act(self, game):
        logits = self.network(torch.from_numpy(game.observe()["observation"])).tolist()
        return max(game.legal_actions(), key=logits.__getitem__)


if __name__ == "__main__":
    aec = otonakodomo_env.env(shaping=2.0, gamma=GAMMA, max_rounds=20)
    groups = {"players": aec.possible_agents}
    env = PettingZooWrapper(aec, use_mask=True, categorical_actions=True, group_map=groups)
    network = Network(115)
    actor = ProbabilisticActor(
        TensorDictModule(network, [PLANES], [("players", "logits")]),
        in_keys={"logits": ("players", "logits"), "mask": ("players", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    value = ("players", "value")
    critic = TensorDictModule(Network(1), [PLANES], [value])
    ends = {"done": ("players", "done"), "terminated": ("players", "terminated")}
    gae = GAE(gamma=GAMMA, lmbda=0.95, value_network=critic, time_dim=0)
    gae.set_keys(reward=env.reward_key, value=value, **ends)
    loss = ClipPPOLoss(actor, critic, reduction="none")
    loss.set_keys(action=env.action_key, value=value)
    optimizer = torch.optim.Adam(loss.parameters(), 3e-4)

    for _ in range(3):
        with torch.no_grad():
            game = gae(env.rollout(1000, actor))
        for _ in range(4):
            losses, acting = loss(game.clone()), game["players", "mask"]
            total = sum(losses[f"loss_{part}"] for part in ("objective", "critic", "entropy"))
            optimizer.zero_grad()
            total[acting].mean().backward()  # a waiting player's action was never played
            optimizer.step()
    torch.save(network.state_dict(), "torchrl.pt")
