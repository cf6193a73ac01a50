"""Every built-in agent's rating in one tournament, and what a best response gets against it."""

from functools import partial

from otonakodomo_agents import make

from ..exploits import RESPONSE, exploit
from ..statistics import Rate
from ..tournaments.tournament import tournament
from .findings import ELO, PLAYERS, Finding, Jobs, Scope

AGENTS = ("expert", "search", "td", "ppo", "ppo-flat", "mcts", "greedy", "blocker", "random")
SLOW = ("expert", "search", "mcts")  # these get fewer games
GAMES_A_TABLE = {2: 120, 3: 24, 4: 12}  # by players; there are 36, 84 and 126 tables


def leaderboard(scope: Scope) -> Jobs:
    if scope.agent:
        raise ValueError(f"this study's field is fixed: use otonakodomo evaluate {scope.agent}")
    for agent in AGENTS:
        make(agent)  # so that a missing extra is named before any game is played
    ratings = [partial(_ratings, scope, players) for players in PLAYERS]
    responses = [partial(_response, scope, a, players) for a in AGENTS for players in PLAYERS]
    return [*ratings, *responses]


def _ratings(scope: Scope, players: int) -> list[Finding]:
    games = scope.games(GAMES_A_TABLE[players])
    results = tournament(AGENTS, rules=scope.rules(players), games=games, seed=scope.seed)
    elos = {each.agent: Rate(each.elo, each.low, each.high) for each in results.ratings}
    return [Finding("Elo", agent, f"{players} players", elos[agent], ELO) for agent in AGENTS]


def _response(scope: Scope, agent: str, players: int) -> list[Finding]:
    is_costly = agent in SLOW or agent == "blocker"  # whose games last to the round limit
    results = exploit(
        agent,
        scope.rules(players),
        train_games=scope.games(120 if is_costly else 3600),
        games=scope.games(200 if is_costly else 2000),
        seed=scope.seed,
    )
    wins = results[RESPONSE].win_rate
    return [Finding("A best response's wins against", agent, f"{players} players", wins)]
