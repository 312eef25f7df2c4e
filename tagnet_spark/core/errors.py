"""The error that a user can put right, and making text safe to show."""

import re

# A password may hold a slash, but digits followed by one are a port.
PASSWORD = r":(?!\d+/)\S*@"
_IN_AUTHORITY = re.compile(rf"(://[^\s/:]*){PASSWORD}")
_IN_QUERY = re.compile(r'(?i)([?&;](?:\w*password|pwd|\w*secret\w*|sig|[\w-]*signature)=)[^\s&"]+')
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def redact(text: str) -> str:
    """The text, with stars for the password or signature of any URL in it."""
    return _IN_QUERY.sub(r"\1***", _IN_AUTHORITY.sub(r"\1:***@", text))


def printable(text: object) -> str:
    """Users' text must not reach the terminal as control codes, nor passwords at all."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", redact(str(text)))


class InputError(ValueError):
    """Bad input or settings. The message names the file, the place and the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))
