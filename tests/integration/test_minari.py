import gymnasium
import minari
import pytest

from otonakodomo_agents import make


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_minari_stores_episodes_with_their_infos(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    single = gymnasium.make("Otonakodomo-v0", opponent="random")
    env, greedy = minari.DataCollector(single, record_infos=True), make("greedy", 0)
    for seed in range(2):
        env.reset(seed=seed)
        while not single.unwrapped.game.is_over:
            env.step(greedy.act(single.unwrapped.game))
    dataset = env.create_dataset("dicemond/greedy-v0")
    assert dataset.total_episodes == 2
    for episode in dataset:
        steps, infos = len(episode), episode.infos
        assert infos["action_mask"][range(steps), episode.actions].all()
        assert infos["outcome"].tolist() == [b""] * steps + [b"centre"]
        assert infos["is_success"].tolist() == [False] * steps + [True]
    assert dataset.recover_environment().unwrapped.opponent == "random"
