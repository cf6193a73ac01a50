"""The modules of release 0.1, which its pickles, stored specs and entry points name."""

from otonakodomo_env._util.moved import keep_importable

keep_importable(
    "otonakodomo_experiments",
    {
        "_cli": "cli",
        "_statistics": "statistics",
        "_tournament": "tournaments",
        "_tournament.results": "tournaments.results tournaments.standings",
        "_tournament.table": "tournaments.standings",
    },
)
