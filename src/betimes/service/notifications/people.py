"""This reaches phones and mail, through Apprise."""

from datetime import datetime

import apprise
from apprise.attachment.memory import AttachMemory

from betimes.config.address import expanded
from betimes.config.service import Output
from betimes.core.errors import BetimesError
from betimes.service.notifications.sender import NotDelivered, Sender
from betimes.service.storage.records import Message


class People(Sender):
    """This sender puts a message into words for a person."""

    unwanted = frozenset({"incident.early", "incident.acknowledged", "incident.ended"})

    def __init__(self, output: Output) -> None:
        asset = apprise.AppriseAsset()
        asset.app_id = asset.app_desc = "Betimes"
        asset.app_url = asset.image_url_mask = asset.image_url_logo = ""  # receivers would fetch these
        self._apprise = apprise.Apprise(asset=asset)
        if not self._apprise.add(expanded(output.url).strip()):
            raise BetimesError("Apprise does not accept its url; see that service's page in Apprise's manual")

    def send(self, message: Message, picture: bytes | None) -> None:
        title, body, urgency = in_words(message)
        attached = AttachMemory(picture, name="snapshot.jpg", mimetype="image/jpeg") if picture else None
        if not self._apprise.notify(
            title=" ".join(title.split()),
            body=body,
            notify_type=urgency,
            body_format=apprise.NotifyFormat.TEXT,
            attach=attached,
        ):
            raise NotDelivered("the service cannot be reached, or refuses the message")


def in_words(message: Message) -> tuple[str, str, apprise.NotifyType]:
    """The time is in the text, since a message may be delivered late."""
    data = message.data
    moment = datetime.fromisoformat(data["utc"]).astimezone()
    when, link = f"{moment:%H:%M:%S on %a %d %b}", f"\n{data['link']}" if data.get("link") else ""
    if message.type == "test":
        return (
            "Betimes test",
            f"Alerts will reach you this way. Sent at {when}.{link}",
            apprise.NotifyType.INFO,
        )
    if message.type == "trouble.began":
        body = f"At {when}. Until this is mended, you may not be told of an incident.{link}"
        return f"{data['what']}: {data['problem']}", body, apprise.NotifyType.WARNING
    if message.type == "trouble.ended":
        return f"{data['what']} works again", f"Since {when}.", apprise.NotifyType.SUCCESS
    title, body = (
        f"{data['kind'].capitalize()}: {data.get('place') or data['source']}",
        f"At {when}: {data['why']}.",
    )
    if message.type == "incident.unanswered":
        title = f"Unanswered. {title}"
        body += (
            f" Nobody has answered. It has ended ({data['ended']})."
            if data.get("ended")
            else " Nobody has answered."
        )
    return title, body + link, apprise.NotifyType.FAILURE
