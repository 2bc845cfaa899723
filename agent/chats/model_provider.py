"""Turn a profile into a model that can be asked: a remote endpoint, or a built-in model."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..base.errors import StepglassError
from ..base.language import tr
from ..config.home import Home
from ..config.keys import Keys
from ..config.settings import Profile
from ..models.local.runtime import Runtimes
from ..models.messages import Model
from .live_settings import LiveSettings

if TYPE_CHECKING:
    from ..models.http.pool import EndpointPool


class ModelProvider:
    """Connections and built-in models start on first use, and last until `close`."""

    def __init__(
        self, home: Home, settings: LiveSettings, keys: Keys, given_model: Model | None = None
    ) -> None:
        self._home, self._settings, self._keys = home, settings, keys
        self._given_model = given_model  # if there is one, it stands in for every profile
        self.runtimes = Runtimes()

    async def close(self) -> None:
        await self.runtimes.close()
        if "endpoints" in vars(self):
            await self.endpoints.close()

    @cached_property
    def endpoints(self) -> "EndpointPool":
        from ..models.http.pool import EndpointPool  # imported late, for a faster start

        return EndpointPool(self._home)

    def profile(self, name: str = "") -> Profile | None:
        """The profile of that name or, if there is none, the selected one."""
        if self._given_model:
            return self._given_model.profile
        settings = self._settings.current
        return settings.find_profile(name) or settings.profiles.get(settings.selected)

    async def key_for(self, profile: Profile) -> str:
        settings = self._settings.current
        name = (settings.base_profile(profile.name) or profile).name
        if name == settings.selected and "LLM_API_KEY" in self._settings.variables:
            return self._settings.variables["LLM_API_KEY"]
        return await self._keys.get(f"model:{profile.url}")

    async def load_key(self, name: str) -> None:
        """Fetch a profile's key ahead of the first request, so that a tool's result can mask it."""
        if not self._given_model and (profile := self.profile(name)) and not profile.builtin:
            await self.key_for(profile)

    async def model(
        self,
        name: str,
        report_wait: Callable[[str, float | None], None],
        temperature: float | None = None,
    ) -> Model:
        if self._given_model:
            return self._given_model
        profile = self.profile(name)
        if profile is None or not (profile.builtin or (profile.url and profile.model)):
            raise StepglassError(self._explain_missing_model(profile))
        if temperature is not None:
            profile = replace(profile, temperature=temperature)
        if not profile.builtin:
            return self.endpoints.model(profile, await self.key_for(profile))
        from ..models.local.model import LocalModel  # imported late, for a faster start

        server = await self.runtimes.start(profile)
        if not server.url.done():
            report_wait(tr("Starting the built-in model…"), None)
            try:
                await server.ready()
            finally:
                report_wait("", None)
        return LocalModel(
            self.endpoints.model(server.reach(profile), server.key), server, report_wait
        )

    async def embed(self, profile: Profile, texts: list[str]) -> list[list[float]]:
        """Vectors from `profile.model` at the profile's endpoint, or from its built-in model."""
        if profile.builtin:
            profile, key = await self.runtimes.serve(profile)
        else:
            key = await self.key_for(profile)
        return await self.endpoints.embed(profile, key, profile.model, texts)

    def _explain_missing_model(self, profile: Profile | None) -> str:
        if profile:
            return tr(
                "The profile “{name}” needs an address and a model's name. "
                "Give both in Settings, or as LLM_API_URL and LLM_MODEL_NAME.",
                name=profile.name,
            )
        if self._settings.current.selected:
            return tr(
                "settings.toml selects the profile “{name}”, but does not define it. "
                "Choose another in Settings.",
                name=self._settings.current.selected,
            )
        return tr(
            "No model is set up. Choose one in Settings, set LLM_API_URL and LLM_MODEL_NAME, "
            "or run: stepglass models get"
        )
