"""Times as people read them."""


def clock(seconds: float | None, tenths: bool = False) -> str:
    """A moment, as a video player shows it: 0:07, 0:07.5 or 1:02:03."""
    if seconds is None:
        return "–"
    whole, tenth = divmod(int(abs(seconds) * 10 + 0.5 * tenths), 10)
    hours, minutes = divmod(whole // 60, 60)
    lead = f"{hours}:{minutes:02}" if hours else minutes
    sign = "-" if seconds < 0 and (whole or (tenth and tenths)) else ""
    return f"{sign}{lead}:{whole % 60:02}{f'.{tenth}' * tenths}"


def length(seconds: float) -> str:
    """A duration, in the units that suit it: 4.2 s, 3 min 20 s or 2 h 5 min."""
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60)).removesuffix(" 0 s")
    return "{} h {} min".format(*divmod(round(seconds / 60), 60)).removesuffix(" 0 min")
