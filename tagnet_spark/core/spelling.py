"""The one spelling under which a tag or an id is stored and looked up."""

from unicodedata import normalize


def fold_tag(tag: str) -> str:
    """Unicode's canonical caseless form, composed, without surrounding space."""
    return normalize("NFC", normalize("NFD", tag).casefold()).strip()


def normal_id(name: str) -> str:
    """The id as spelled, with its accents composed."""
    return normalize("NFC", name)
