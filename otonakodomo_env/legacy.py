"""Turns the names and files of earlier releases into today's."""

from ._util.moved import keep_importable

keep_importable(
    "otonakodomo_env",
    {
        "_aec": "envs.aec",
        "_agents": "envs.agents",
        "_batch": "envs.batch",
        "_checks": "core.errors",
        "_cpu": "envs.cpu",
        "_engine": "engine",
        "_engine.observation": "engine.observation",
        "_env_options": "envs.options",
        "_game": "core.game formats.position",
        "_gym": "envs.single_seat",
        "_opponents": "envs.opponents",
        "_record": "core.record",
        "_render": "envs.renderer",
        "_rules": "core.rules",
        "_vector": "envs.vector",
    },
)
