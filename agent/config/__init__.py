"""Settings, the home folder, keys and addresses."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .addresses import clean_key, clean_url, clean_value
    from .agent import NO_AGENT, Agent
    from .home import Home
    from .settings import Email, Limits, Memory, Profile, Settings, Table, Web
    from .settings_file import ENVIRONMENT
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".addresses": ["clean_key", "clean_url", "clean_value"],
            ".agent": ["NO_AGENT", "Agent"],
            ".home": ["Home"],
            ".settings": ["Email", "Limits", "Memory", "Profile", "Settings", "Table", "Web"],
            ".settings_file": ["ENVIRONMENT"],
        },
    )
