"""This turns a settings file, or one camera's address, into all that the service needs."""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import platformdirs

from betimes.config.address import Address, is_address
from betimes.config.service import Output
from betimes.config.settings import Camera, Site
from betimes.config.trust import Trust
from betimes.core.errors import BetimesError
from betimes.core.files import read_text, safe_name
from betimes.pipeline.plan import CameraPlan, RunOptions, SiteSettings, build_plan
from betimes.pipeline.site_models import SiteModelHistory, load_model
from betimes.service import privacy
from betimes.service.notifications.sender import WEB, Sender
from betimes.service.storage import database
from betimes.service.storage.backup import SETTINGS_NAME
from betimes.service.storage.records import Incident
from betimes.video.sources import STREAM_SCHEMES, Source, open_source

Made = TypeVar("Made")


class ServiceSetup:
    """The setup reads and checks the settings. It starts nothing."""

    def __init__(
        self,
        target: str | None,
        store: Path | None = None,
        model: Path | None = None,
        detect: Sequence[str] = (),
    ) -> None:
        """`target` is a settings file, a source, or a store's folder. None is for the console to fill."""
        self.may_be_empty, self.model_file = target is None, model
        if target is None:
            target = SETTINGS_NAME
            if not Path(target).exists():
                Path(target).touch(0o600)
        self.model, self.detect = load_model(model) if model else None, detect
        is_settings = not is_address(target) and target.lower().endswith(".toml")
        is_store = not is_address(target) and (Path(target) / database.FILE_NAME).is_file()
        self.only = None if is_settings or is_store else _camera_at(target)
        if is_settings:
            self.settings_file, self.folder = Path(target), Path(target).parent
            self.store_folder = store or self.checked(read_text(self.settings_file)).store_folder or Path()
        else:
            self.store_folder = store or (_default_store(self.only) if self.only else Path(target))
            self.settings_file, self.folder = (
                self.store_folder / SETTINGS_NAME,
                self.store_folder if is_store else Path(),
            )
        self.site_models = SiteModelHistory(self.store_folder)
        self._is_store = is_store
        self._read(self.settings_text())

    def again(self, text: str | None = None) -> "ServiceSetup":
        """Return the setup that the settings file, or this text, now describes, with the same store."""
        fresh = copy(self)
        fresh._read(self.settings_text() if text is None else text)
        return fresh

    def _read(self, text: str) -> None:
        self.text = text
        self.site = self.checked(self.text).site
        self.cameras = self.cameras_of(self.site.cameras)
        self.model_problem: str | None = None
        try:
            self.site_models.model()
        except BetimesError as error:  # no reason to leave a room unwatched
            self.model_problem = (
                f"what was learned here cannot be read, so the shipped model is used ({error})"
            )

    def settings_text(self) -> str:
        return read_text(self.settings_file) if self.settings_file.exists() else ""

    def checked(self, settings: str) -> SiteSettings:
        return SiteSettings.parse(settings, self.settings_file, self.model)

    def cameras_of(self, listed: list[Camera]) -> list[Camera]:
        """A camera given by its address keeps the zones that were drawn for it."""
        if not (only := self.only):
            return listed
        stored = next((camera for camera in listed if camera.name == only.name), None)
        return [
            (stored or Camera(name=only.name, privacy=self.site.privacy)).model_copy(
                update={"source": only.source}
            )
        ]

    def plan(self, camera: Camera) -> CameraPlan:
        settings = SiteSettings(
            self.site, self.settings_file.parent, None if self.model_problem else self.store_folder
        )
        options = RunOptions(self.detect, self.model, camera)
        return _told_of(f"camera {camera.name!r}", lambda: build_plan(settings, options))

    def source(self, camera: Camera) -> Source:
        return _told_of(
            f"camera {camera.name!r}",
            lambda: open_source(
                camera.source,
                self.folder,
                camera.username,
                camera.password,
                Trust.of(self.folder, camera.ca_file, camera.verify),
            ),
        )

    def sender(self, output: Output) -> Sender:
        return _told_of(f"output {output.name!r}", lambda: self._sender(output))

    def heartbeat(self) -> Address | None:
        url = self.site.health.heartbeat
        return _told_of("heartbeat", lambda: Address.parse(url, WEB)) if url else None

    def first_camera_of(self, output: Output) -> str:
        return next((camera.name for camera in self.cameras if output.covers(camera.name)), "camera")

    def may_show(self, incident: Incident) -> bool:
        """Say whether its pictures may be shown, which those from before a change to skeletons may not."""
        is_hidden_elsewhere = self._is_store and not privacy.may_show(incident, self._stores_own_site)
        return privacy.may_show(incident, self.site) and not is_hidden_elsewhere

    @cached_property
    def _stores_own_site(self) -> Site:
        return privacy.settings_of_store(self.store_folder)

    def _sender(self, output: Output) -> Sender:
        # Imported here, so that only the libraries of the outputs in use are loaded.
        if output.type == "mqtt":
            from betimes.service.notifications.mqtt import Mqtt

            return Mqtt(output, self.folder)
        if output.type == "apprise":
            from betimes.service.notifications.people import People

            return People(output)
        from betimes.service.notifications.frigate import Frigate
        from betimes.service.notifications.webhook import Webhook

        names = {camera.name: camera.frigate_name or camera.name for camera in self.cameras}
        return (
            Webhook(output, self.folder) if output.type == "webhook" else Frigate(output, self.folder, names)
        )


def _told_of(what: str, make: Callable[[], Made]) -> Made:
    try:
        return make()
    except BetimesError as error:
        raise type(error)(f"{what}: {error}") from None


def _camera_at(source: str) -> Camera:
    if is_address(source):
        return Camera(name=Address.parse(source, STREAM_SCHEMES).hostname, source=source)
    open_source(source, Path())
    return Camera(name=f"webcam {source}" if source.isdigit() else source, source=source)


def _default_store(camera: Camera) -> Path:
    """One for each source, which a change of password keeps."""
    source = camera.source
    place = Address.parse(source, STREAM_SCHEMES).url() if is_address(source) else str(Path(source).resolve())
    mark = hashlib.sha256(ascii(source if source.isdigit() else place).encode()).hexdigest()[:8]
    return platformdirs.user_data_path("betimes") / f"{safe_name(Path(camera.name).name)}-{mark}"
