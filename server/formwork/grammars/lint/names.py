"""Which field names say too little."""

import re

_WORDS = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+")
# Short or without vowels, and clear all the same.
KNOWN = {"id", "ip", "ok", "to", "cc", "bcc", "os", "x", "y", "z", "html", "http", "https", "pdf", "csv", "xml", "sql"}
KNOWN |= {"sms", "gps", "dns", "ssn", "png", "jpg", "svg", "css", "rgb", "tls", "ssl", "tcp", "ssh", "gdp", "mph"}
VAGUE = {"field", "col", "attr", "prop", "param", "var", "val", "tmp", "temp", "obj", "misc", "foo", "bar", "baz"}
CLIPPED = {"amt", "acct", "addr", "cust", "cat", "desc", "dest", "dur", "idx", "inv", "loc", "ord", "pri", "qty", "usr"}


def is_cryptic(name: str) -> bool:
    """A name in another script is not judged: two Chinese characters make a whole word."""
    if not name.isascii():
        return False
    words = [word.lower() for word in _WORDS.findall(name) if not word.isdigit()]
    unknown = [word for word in words if word not in KNOWN]
    if len(unknown) == len(words) and all(len(word) <= 2 or word in VAGUE for word in words):
        return True
    clipped = sum(word in CLIPPED or (len(word) > 2 and not re.search("[aeiouy]", word)) for word in unknown)
    return 2 * clipped >= len(words)
