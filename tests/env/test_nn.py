import copy

import numpy as np
import pytest
import torch

from otonakodomo_agents import make
from otonakodomo_env import BatchEnv, Plane, Rules, States
from otonakodomo_env.nn import (
    ActionHead,
    DieTokens,
    OneHotSquares,
    PolicyNetwork,
    SparseRows,
    decode,
    features,
    sparse,
    sums,
)

RULES = [Rules(), Rules(3, "held"), Rules(4, board="11x11")]


def positions(rules):
    """From greedy's games with random steps among them, so that every phase comes up."""
    batch, agent, found = BatchEnv(24, rules, seed=0), make("greedy", 0), []
    rng = np.random.default_rng(0)
    batch.reset()
    for _ in range(400):
        found.append(batch.states())
        batch.step(np.where(rng.random(24) < 0.3, batch.random_actions(), agent.act_batch(batch)))
    states = States.concatenate(found)
    rows = [np.flatnonzero(states.phase == phase) for phase in np.unique(states.phase)]
    return states[np.concatenate([rng.permutation(some)[:25] for some in rows])]


@pytest.fixture(scope="module", params=RULES, ids=Rules.to_text)
def states(request):
    found = positions(request.param)
    assert len(np.unique(found.phase)) == 13  # all in which a player acts
    return found


def seeded(module, *arguments):
    torch.manual_seed(0)
    return module(*arguments)


def test_the_head_scores_the_legal_ids_and_no_others(states):
    head, context = seeded(ActionHead, states.rules), torch.zeros(len(states), 32)
    for player in (None, 0, 1):
        seen = states.observe(player)
        logits, gain = head(context, torch.from_numpy(seen["observation"]))
        assert np.array_equal(logits > -70, seen["action_mask"])
        assert np.array_equal(gain != 0, seen["action_mask"].any(1))
        mask = decode(seen["observation"], states.rules).action_mask()
        assert np.array_equal(mask, seen["action_mask"])


def test_with_equal_scores_a_die_is_worth_its_number_of_options(states):
    """Those that differ only in a facing count once."""
    acting, head = states[states.phase == "act"], ActionHead(states.rules)
    head.outputs.data[:] = 0
    logits, _ = head(torch.zeros(len(acting), 32), acting.observe()["observation"])
    options = acting.options()
    distinct = {
        (parent, *(step if step >= 24 else step // 4 for step in steps if step >= 0))
        for parent, steps in zip(options.parent.tolist(), options.steps.tolist(), strict=True)
    }
    expected = np.zeros(logits.shape)
    for parent, first, *_ in distinct:
        expected[parent, first] += 1
    centre = (options.steps[:, 1] == 34 + states.rules.size**2 // 2).nonzero()[0]  # has no top
    plain = ~np.isin(np.arange(len(acting)), options.parent[centre])
    assert logits.exp().detach().numpy()[plain, 34:] == pytest.approx(expected[plain, 34:], 1e-4)


def test_the_compiled_sums_and_gradients_are_those_of_plain_torch(states):
    """float64 takes the path that a GPU does."""
    fast, planes = seeded(PolicyNetwork, states.rules), states.observe()["observation"]
    plain, legal = copy.deepcopy(fast).double(), torch.from_numpy(states.action_mask()) > 0
    outputs = []
    for network in (fast, plain):
        logits, values = network(planes)
        outputs.append(torch.cat([logits[legal], values.flatten()]).double())
        (outputs[-1] * torch.arange(len(outputs[-1])).sin()).sum().backward()
    assert torch.allclose(*outputs, atol=1e-4)
    for (name, a), b in zip(fast.named_parameters(), plain.parameters(), strict=True):
        assert (a.grad - b.grad).norm() < 10 * sums.NEGLIGIBLE * b.grad.norm() + 1e-5, name


def test_a_position_is_judged_alike_in_any_batch(states):
    network, planes = seeded(PolicyNetwork, states.rules), states.observe()["observation"]
    crowded = np.repeat(planes[states.phase == "lead"], 20, axis=0)  # more options than expected
    together = network(np.concatenate([crowded, planes]))
    for found, expected in zip(together, network(planes), strict=True):
        assert torch.allclose(found[len(crowded) :], expected, atol=1e-4)
    assert together[1].sum(1).abs().max() < 1e-5  # as the rewards do
    assert [len(output) for output in network(planes[:0])] == [0, 0]


def test_colours_share_their_rows_from_every_seat(states):
    rows, rules = seeded(SparseRows, states.rules), states.rules
    first, second = (rows(states.observe(player)["observation"])[1] for player in (0, 1))
    assert torch.allclose(first.roll(-(first.shape[1] // rules.players), 1), second, atol=1e-6)


def test_one_hot_squares_and_tokens_lose_nothing(states):
    planes = torch.from_numpy(states.observe()["observation"])
    squares, different = OneHotSquares(states.rules), len(planes.unique(dim=0))
    marks = squares(planes)
    assert marks.shape[1] == squares.channels and marks.unique().tolist() == [0, 1]
    assert len(marks.unique(dim=0)) == different
    tokens, cells = seeded(DieTokens, states.rules, 8)(planes)
    assert len((tokens * (cells >= 0)[..., None]).unique(dim=0)) == different
    for row, found in zip(planes[:, Plane.DIE_COLOUR].flatten(1), cells[:, :-1], strict=True):
        assert found[found >= 0].tolist() == row.nonzero()[:, 0].tolist()


def test_damaged_planes_are_refused_or_stay_within_the_tables(states):
    rules, rng = states.rules, np.random.default_rng(0)
    network, sizes, refused = PolicyNetwork(rules), features.table_sizes(rules.size), 0
    for planes in np.repeat(states.observe()["observation"], 3, axis=0):
        plane = rng.integers(2, len(Plane))
        cell = rng.integers(rules.size, size=2) if plane < Plane.POOL_1 else (0, 0)
        planes[plane, *cell] = rng.integers(-1, 17)
        try:
            found = decode(planes[None], rules)
        except ValueError:
            refused += 1
            continue
        faces, entries = sparse._describe_options(found)
        assert max(faces.max(), entries["rows"].max(initial=0)) < sizes[2]
        assert np.isin(entries["face"], range(faces[..., 0].size)).all()
        assert np.isin(entries["action"], range(rules.num_actions)).all()
        assert network(found)[1].isfinite().all()
    assert 0 < refused < 3 * len(states)


@pytest.mark.parametrize("module", [PolicyNetwork, SparseRows, OneHotSquares, DieTokens])
def test_wrong_planes_are_named(module):
    made, planes = module(Rules()), torch.from_numpy(BatchEnv(2, seed=0).reset().observation)
    torch.testing.assert_close(made(planes.float()), made(planes))
    with pytest.raises(ValueError, match="do not scale"):
        made(planes / 255)
    with pytest.raises(ValueError, match=r"\(n, 24, 9, 9\), not \(24, 9, 9\)"):
        made(planes[0])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_scores_may_drift_far_from_zero(sign, dtype):
    """Nothing in a policy's loss holds their common part down."""
    head, planes = seeded(ActionHead, Rules()).to(dtype), BatchEnv(8, seed=0).reset().observation
    head.outputs.data[0, 0], context = sign, torch.ones(8, 32, dtype=dtype)
    near = head(context, planes)[0]
    context[:, 0] = 500
    assert torch.allclose(head(context, planes)[0], near, atol=1e-3)
