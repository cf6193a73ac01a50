"""What the experiments share with the agents. It is no public interface, and may change."""

from .adapters.chat import Exchange, Memory, Transcript
from .adapters.users import unwrapped
from .common.digests import file_digest
from .expert.agent import ExpertAgent
from .identity import examine
from .identity.sources import loaded_files
from .identity.specs import new_hasher
from .identity.state import CachedFunction, Hasher, module_of, module_state
from .identity.trial import START_UP, held_code
from .specs import check_unchanged
from .training.run import SETTINGS_FILE
from .training.settings import ADJUSTABLE, SETTING_NAMES, help_for
from .training.settings_file import read_settings

__all__ = [
    "ADJUSTABLE",
    "SETTINGS_FILE",
    "SETTING_NAMES",
    "START_UP",
    "CachedFunction",
    "Exchange",
    "ExpertAgent",
    "Hasher",
    "Memory",
    "Transcript",
    "check_unchanged",
    "examine",
    "file_digest",
    "held_code",
    "help_for",
    "loaded_files",
    "module_of",
    "module_state",
    "new_hasher",
    "read_settings",
    "unwrapped",
]
