"""This words a message for a person when it is sent, from what is known of its incident by then."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from betimes.core import durations
from betimes.service.storage.records import Incident, Message

Priority = Literal["urgent", "high", "normal", "low"]
_MOST_LISTED = 10
_ENDINGS = {
    "recovered": "They are up again",
    "closed": "It has been closed",
    "false alarm": "It was a false alarm",
    "no longer watched": "The camera no longer follows it",
    "back in bed": "They are back in bed",
    "seen again": "Someone has been seen again",
}


class Words(NamedTuple):
    """These are what a phone shows, and how loudly."""

    title: str
    body: str
    priority: Priority
    link: str = ""
    asks_for_answer: bool = False


def in_words(message: Message, incident: Incident | None, now: float) -> Words:
    """The time is in the text, since a message may be delivered late."""
    data, link = message.data, message.data.get("link", "")
    when = _time_of(data["utc"])
    if message.type == "test":
        return Words("Betimes test", f"Alerts will reach you this way. Sent at {when}.", "urgent", link)
    if message.type == "trouble.began":
        title = f"{data['what']}: {data['problem']}"
        if data.get("is_notice"):
            return Words(title, f"At {when}. Watching goes on.", "normal", link)
        return Words(
            title, f"At {when}. Until this is mended, you may not be told of an incident.", "high", link
        )
    if message.type == "trouble.ended":
        return Words(f"{data['what']} works again", f"Since {when}.", "low")
    title = _title_of(message)
    ending = _ending_of(incident) if incident else _ENDINGS.get(data.get("ended", ""), "")
    if message.type == "incident.acknowledged":
        return Words(f"Answered. {title}", f"{_answer_of(incident)}.", "normal", link)
    if message.type == "incident.ended":
        return Words(f"{ending or 'It has ended'}. {title}", f"At {when}.", "normal", link)
    is_unanswered = not incident or incident.is_unanswered
    if message.type == "incident.still_down":
        minutes = durations.in_words(
            now - datetime.fromisoformat(data["utc"]).timestamp() - (incident.clock_shift if incident else 0)
        )
        body = f"They fell at {when}, and have not been seen up for {minutes}. {_answer_of(incident)}."
        return Words(f"Still down. {title}", body, "urgent", link, is_unanswered)
    sentences = [f"At {when}: {data['why']}", *filter(None, [ending])]
    if message.type != "incident.confirmed" or not is_unanswered:
        sentences.append(_answer_of(incident))
    if message.type != "incident.confirmed" and is_unanswered:
        title = f"Unanswered. {title}"
    is_urgent = is_unanswered and (not ending or message.type == "incident.confirmed")
    return Words(title, ". ".join(sentences) + ".", "urgent" if is_urgent else "normal", link, is_unanswered)


def summary_of(ended: Sequence[tuple[Message, Incident]]) -> Words:
    """Return one message for several incidents that ended before anyone could be told."""
    lines = [f"{_time_of(m.data['utc'])}. {_title_of(m)}. {_ending_of(incident)}." for m, incident in ended]
    if len(lines) > _MOST_LISTED:
        lines = [f"{len(lines) - _MOST_LISTED} earlier ones, and:", *lines[-_MOST_LISTED:]]
    link = ended[0][0].data.get("link", "").partition("#")[0]
    return Words(f"{len(ended)} earlier incidents have ended", "\n".join(lines), "high", link)


def _title_of(message: Message) -> str:
    return f"{message.data['kind'].capitalize()}: {message.data.get('place') or message.data['source']}"


def _time_of(utc: str) -> str:
    return f"{datetime.fromisoformat(utc).astimezone():%H:%M:%S on %a %d %b}"


def _ending_of(incident: Incident) -> str:
    reason = "false alarm" if incident.is_false_alarm else incident.alerts[-1].reason
    return _ENDINGS.get(reason, f"It has ended ({reason})") if reason else ""


def _answer_of(incident: Incident | None) -> str:
    if not incident or incident.is_unanswered:
        return "Nobody has answered"
    who = incident.acknowledged_by or "someone"
    return f"{who[0].upper()}{who[1:]} is on it"
