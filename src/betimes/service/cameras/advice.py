"""This puts a camera's problem into plain words, with what to try."""

# By a part of the problem's text, the most particular first.
_ADVICE = {
    "password": ("The camera refuses the login.", "Enter its user name and password again, under Settings."),
    "sha-256": (
        "The camera asks for a kind of login that cannot be given.",
        "In its own settings, allow MD5 digests.",
    ),
    "certificate": (
        "The camera's certificate is not trusted.",
        "Use its plain rtsp:// address, or set its ca_file.",
    ),
    "key frame": ("The camera sends whole pictures too seldom.", "Turn off its smart codec, such as H.264+."),
    "404": ("The camera has no stream at that address.", "Check the end of the address against its manual."),
    "refused": (
        "The camera turns the connection away.",
        "Check that RTSP is on in its settings, and its port.",
    ),
    "resolve": ("The camera's name is not known on this network.", "Use its number, such as 192.168.1.20."),
    "decode": ("The camera's video cannot be read.", "Set it to H.264 in its own settings."),
    "frozen": ("The picture has frozen.", "Switch the camera off and on again."),
    "covered": (
        "The view is covered, or out of focus.",
        "Check that nothing is in front of it, and wipe the lens.",
    ),
    "too dark": (
        "The room is too dark to see.",
        "Leave a night light on, or turn on the camera's night mode.",
    ),
    "too slow": (
        "The camera sends too few pictures.",
        "Set it to 10 frames a second or more, and check its Wi-Fi.",
    ),
    "overloaded": ("This computer cannot keep up.", "Use each camera's substream, or stop other programs."),
    "sideways": ("The picture is on its side.", "Turn it upright, under Settings."),
    "upside down": ("The picture is upside down.", "Turn it upright, under Settings."),
    "keeps failing": (
        "Betimes keeps failing on this camera.",
        "Restart it, and report the error in its log.",
    ),
    "degraded": ("The picture or the crowd is too large.", "Use the camera's substream."),
    "": (
        "No picture comes from the camera.",
        "Check its power and its cable or Wi-Fi, and that its address is the same.",
    ),
}


def advice_for(problem: str) -> tuple[str, str]:
    """Return the cause, and what to try."""
    return next(words for part, words in _ADVICE.items() if part in problem.lower())
