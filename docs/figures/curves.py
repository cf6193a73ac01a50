"""Trains once for each of several seeds, and draws wins against `greedy` by steps.

python docs/figures/curves.py runs/ppo otonakodomo train --seed {seed} --out {out}

The command must write {out}/metrics.csv, with the columns steps, seconds and wins_against_greedy.
A seed that has finished is not run again. The picture is curves.png in the folder.
"""

import argparse
import csv
import subprocess
from pathlib import Path

from matplotlib.figure import Figure


def metrics_of(seed, folder, command):
    out, finished = folder / f"seed-{seed}", folder / f"seed-{seed}.finished"
    words = [word.replace("{seed}", str(seed)).replace("{out}", str(out)) for word in command]
    if not finished.exists():
        subprocess.run(words, check=True)
        finished.write_text(" ".join(command), "utf-8")
    elif (earlier := finished.read_text("utf-8")) != " ".join(command):
        raise SystemExit(f"{out} is from another command, so choose a new folder: {earlier}")
    with (out / "metrics.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("folder", type=Path, help="for the runs and the picture")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="with {seed} and {out}")
    given = parser.parse_args()
    if not all(mark in " ".join(given.command) for mark in ("{seed}", "{out}")):
        parser.error("the command must contain {seed} and {out}")
    given.folder.mkdir(parents=True, exist_ok=True)

    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for seed in range(given.seeds):
        rows = metrics_of(seed, given.folder, given.command)
        wins = [100 * float(row["wins_against_greedy"]) for row in rows]
        millions = [float(row["steps"]) / 1e6 for row in rows]
        axes.plot(millions, wins, "o-", markersize=3, label=f"seed {seed}")
        print(f"seed {seed}: {wins[-1]:.1f}% at {rows[-1]['steps']} steps, {rows[-1]['seconds']} s")
    axes.set(xlabel="steps (millions)", ylabel="wins against greedy (%)", xlim=0, ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(given.folder / "curves.png", dpi=110)
    print(given.folder / "curves.png")


if __name__ == "__main__":
    main()
