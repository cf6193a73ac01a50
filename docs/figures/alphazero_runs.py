"""Trains PPO and the AlphaZero example on one thread, and draws their wins against `greedy`.

python docs/figures/alphazero_runs.py runs/alphazero

A run that has finished is not made again. The picture is alphazero.png in the folder.
"""

import argparse
import json
import runpy
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

from otonakodomo_agents import Settings, train

EXAMPLE = Path(__file__).parent.parent / "examples" / "alphazero.py"


def ppo(seed, _, note):
    with tempfile.TemporaryDirectory() as folder:
        train(
            Settings(seed=seed, threads=1),
            folder,
            callback=lambda row: note(row["steps"], row["wins_against_greedy"]),
            progress=False,
        )


def alphazero(seed, folder, note):
    example = runpy.run_path(str(EXAMPLE))
    for steps, wins in example["train"](seed=seed, out=folder / f"alphazero-{seed}.pt"):
        note(steps, wins)


def curve_of(learner, seed, folder):
    """Rows of steps, CPU seconds and the share of games won."""
    path, rows, began = folder / f"{learner.__name__}-{seed}.json", [], time.process_time()

    def note(steps, wins):
        rows.append((steps, time.process_time() - began, wins))

    if not path.exists():
        learner(seed, folder, note)
        path.write_text(json.dumps(rows), "utf-8")
    return json.loads(path.read_text("utf-8"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("folder", type=Path, help="for the curves and the picture")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    by_steps, by_time = figure.subplots(1, 2, sharey=True)
    for learner, name, colour in ((ppo, "PPO", "C0"), (alphazero, "AlphaZero", "C1")):
        for seed in range(given.seeds):
            steps, seconds, wins = zip(*curve_of(learner, seed, given.folder), strict=True)
            style = {"color": colour, "markersize": 3, "label": None if seed else name}
            for axes, along, unit in ((by_steps, steps, 1e6), (by_time, seconds, 60)):
                axes.plot([x / unit for x in along], [100 * y for y in wins], "o-", **style)
            print(
                f"{name}, seed {seed}: {wins[-1]:.1%} at {steps[-1]:,} steps, {seconds[-1]:.0f} s"
            )
    for axes, label in ((by_steps, "steps played (millions)"), (by_time, "CPU minutes")):
        axes.axhline(50, color="grey", linestyle="--", linewidth=1)
        axes.set(xlabel=label, xlim=0, ylim=(0, 100))
        axes.grid(alpha=0.3)
    by_steps.set_ylabel("wins against greedy (%)")
    by_time.legend(loc="lower right")
    figure.savefig(given.folder / "alphazero.png", dpi=110)


if __name__ == "__main__":
    main()
