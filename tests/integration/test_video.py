import gymnasium
from gymnasium.wrappers import RecordVideo
from moviepy import VideoFileClip


def test_gymnasium_records_a_video_without_a_screen(tmp_path):
    inner = gymnasium.make("otonakodomo_env:Otonakodomo-v0", render_mode="rgb_array")
    env = RecordVideo(inner, str(tmp_path / "videos"))
    _, info = env.reset(seed=0)
    for _ in range(7):
        *_, info = env.step(info["action_mask"].argmax())
    env.close()
    with VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        assert (clip.size, clip.n_frames) == ([640, 752], 8)
