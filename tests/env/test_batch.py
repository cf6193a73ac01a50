import hashlib
import multiprocessing
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import otonakodomo_agents
from otonakodomo_env import BatchEnv, IllegalActionError, MalformedActionError, env
from otonakodomo_env.engine import single, slots


def digest(threads=None, batch=None):
    batch = batch or BatchEnv(600, seed=5, max_rounds=2, threads=threads)
    total = hashlib.sha256(b"".join(batch.reset()))
    for _ in range(60):
        total.update(b"".join(batch.step(batch.random_actions())))
    return total.hexdigest()


@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_slot_plays_as_the_aec_environment_does_through_restarts(players):
    batch, greedy = BatchEnv(3, players=players, seed=9), otonakodomo_agents.make("greedy", 0)
    step, twins, numbers = batch.reset(), [env(players=players) for _ in range(3)], [0, 1, 2]
    for twin, number in zip(twins, numbers, strict=True):
        twin.reset(seed=9, options={"game_number": number})
    while min(numbers) < 3:
        actions = greedy.act_batch(batch, range(3))
        step = batch.step(actions)
        for slot, twin in enumerate(twins):
            phase = twin.game.phase
            twin.step(actions[slot])
            assert step.rewards[slot].tolist() == pytest.approx(twin.game.rewards())
            assert step.terminated[slot] == twin.game.is_over
            whole = twin.game.phase in ("act", "lead", "discard", "over")
            assert step.action_ended[slot] == (phase in ("act", "die", "land") and whole)
            if twin.game.is_over:
                assert batch.finished_game(slot) == twin.game
                numbers[slot] += 3
                twin.reset(seed=9, options={"game_number": numbers[slot]})
            seen = twin.last()[0]
            assert np.array_equal(step.observation[slot], seen["observation"])
            assert np.array_equal(step.action_mask[slot], seen["action_mask"])
            assert step.player[slot] == twin.game.player


def test_results_do_not_depend_on_threads_nor_suffer_from_python_threads():
    with ThreadPoolExecutor(3) as pool:
        assert len({digest(1), digest(2), digest(4), *pool.map(digest, [2, 2, 2])}) == 1


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_step_after_its_parent_used_threads():
    batch = BatchEnv(600, seed=5, max_rounds=2, threads=2)
    expected = digest(batch=batch)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(digest, (2,)).get(60) == expected


def test_a_pickled_batch_plays_on_identically():
    (batch := BatchEnv(300, seed=0)).reset()
    batch.step(batch.random_actions())
    twin = pickle.loads(pickle.dumps(batch))
    assert b"".join(twin.step(twin.random_actions())) == b"".join(
        batch.step(batch.random_actions())
    )


def test_random_actions_are_uniform():
    (batch := BatchEnv(4000, seed=0)).reset(game_numbers=[0] * 4000)
    ids, counts = np.unique(batch.random_actions(), return_counts=True)
    assert ids.tolist() == batch.game(0).legal_actions()
    assert np.abs(counts - counts.mean()).max() < 4 * np.sqrt(counts.mean())


def test_dice_are_fair():
    (batch := BatchEnv(6000, seed=0)).reset()
    counts = batch.states().records["pool"].sum(0, int)
    assert np.abs(counts - 5000).max() < 4 * np.sqrt(5000)


def test_results_are_new_arrays_unless_out_is_given():
    batch = BatchEnv(4, seed=0)
    first = batch.reset()
    kept = b"".join(first)
    second = batch.step(batch.random_actions())
    assert b"".join(first) == kept
    assert batch.step(batch.random_actions(), out=second).observation is second.observation
    assert np.array_equal(second.observation, batch.observe()["observation"])
    with pytest.raises(ValueError, match=r"out\.player must be"):
        batch.step(batch.random_actions(), out=second._replace(player=np.zeros(3, int)))


@pytest.mark.parametrize("size", [4, 600])
def test_a_refused_action_names_its_game_and_no_game_advances(size):
    (batch := BatchEnv(size, seed=0)).reset()
    before, actions = batch.states().records.tobytes(), batch.random_actions()
    for wrong, error in (
        (114, IllegalActionError),
        (-1, MalformedActionError),
        (2**40, ValueError),
    ):
        with pytest.raises(error, match=f"game {size - 1}: "):
            batch.step([*actions[:-1], wrong])
    for wrong in (actions[:-1], actions * 1.0, None, actions[:, None]):
        with pytest.raises(MalformedActionError):
            batch.step(wrong)
    for indices in ([0, 0], [0, size], [-1, 0], [0.0, 1.0]):
        with pytest.raises(ValueError, match="indices"):
            batch.step(actions[:2], indices)
    assert batch.states().records.tobytes() == before


def test_the_lenient_modes():
    for mode, rewards, placed in (("forfeit", [-1, 1], 0), ("random", [0, 0], 1)):
        (batch := BatchEnv(2, seed=0, illegal=mode)).reset()
        with pytest.warns(UserWarning, match="mask"):
            step = batch.step([114, batch.random_actions()[1]])
        assert (step.rewards[0].tolist(), len(batch.game(0).dice)) == (rewards, placed)
    with pytest.raises(ValueError, match="did not end"):
        batch.finished_game(0)


def test_shaping_adds_up_to_nothing_over_a_game():
    batch, greedy = BatchEnv(1, seed=0, shaping=3, gamma=1), otonakodomo_agents.make("greedy", 0)
    paid = [batch.reset()]
    while not paid[-1].terminated[0]:
        paid.append(batch.step(greedy.act_batch(batch, [0])))
    rewards = np.array([step.rewards[0] for step in paid])
    assert rewards.sum(0) == pytest.approx(batch.finished_game(0).rewards(), abs=1e-4)
    assert np.count_nonzero(rewards[:, 0]) > 20


def test_nothing_compiles_twice():
    for options in ({"players": 3}, {"board": "11x11", "observations": False}):
        (batch := BatchEnv(2, **options)).reset()
        batch.step(batch.random_actions().astype(np.int16)[::-1], [1, 0])
        game = batch.game(0)
        game.apply(np.uint8(game.legal_actions()[0]))
    for_planes = [types for types in slots.step_rows.signatures if types[7].ndim == 3]
    assert len(for_planes) == len(single.apply.signatures) == 1


def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(ValueError, match="no such CUDA GPU"):
        BatchEnv(2, device="cuda:99")


@pytest.mark.parametrize("field", ["player", "action_mask"])
def test_arguments_may_be_parts_of_out(field):
    """With threads, a row's results would else be written over arguments not yet read."""
    batch, twin = (
        BatchEnv(600, seed=0, illegal="random", warn=False),
        BatchEnv(600, seed=0, illegal="random", warn=False),
    )
    step, _ = batch.reset(), twin.reset()
    part = getattr(step, field).ravel().view(np.int64)[:600]
    part[:] = np.arange(600)[::-1]
    actions = batch.random_actions()[::-1].copy()
    expected = twin.step(actions, part.copy())
    assert all(map(np.array_equal, batch.step(actions, part, out=step), expected))
    part[:] = twin.random_actions()
    expected = twin.step(part.copy())
    assert all(map(np.array_equal, batch.step(part, out=step), expected))
    with pytest.raises(ValueError, match="share memory"):
        batch.step(actions, out=step._replace(truncated=step.terminated))


def test_the_nearest_limit_is_a_termination_with_the_usual_rewards():
    batch, reasons = BatchEnv(200, players=3, max_rounds=1, limit="nearest", seed=0), set()
    batch.reset()
    for _ in range(40):
        step, final = batch.step(batch.random_actions()), batch.final_states()
        assert not step.truncated.any() and len(final) == step.terminated.sum()
        for rewards, distances in zip(
            step.rewards[step.terminated], final.distances(), strict=True
        ):
            nearest = distances == distances.min()
            assert np.array_equal(rewards, np.where(nearest, 1, -0.5) * (nearest.sum() == 1))
            reasons.add(nearest.sum() == 1)
        assert set(final.reason) <= {"nearest"} and not final.potentials().any()
    assert reasons == {True, False}


def test_a_warning_that_is_raised_as_an_error_moves_no_game():
    batch = BatchEnv(2, seed=0, illegal="forfeit")
    illegal = batch.reset().action_mask.argmin(1)
    before = batch.states()
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="illegal"):
        batch.step(illegal)
    assert batch.states() == before
    with pytest.warns(UserWarning, match="illegal") as caught:
        assert batch.step(illegal).terminated.all()
    assert caught[0].filename == __file__
