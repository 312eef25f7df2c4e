"""Where the audit looks documents up, and how fast."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from tagnet_spark.core.settings import Section

DOC_FIELD = "{doc}"


class AuditSettings(Section):
    verdict_columns: str | None = Field(default=None, min_length=1)
    """The verdicts' columns, in order (doc,verdict) or by name."""
    url: str | None = None
    """The address of a document's page, with {doc} for its id. 200 means good; 404 or 410, spam."""
    lookups_per_second: float = Field(default=1, gt=0)
    """The most requests in a second, retries included."""
    max_lookups: int | None = Field(default=None, ge=0)
    """Stop after this many documents; the next audit goes on from there."""
    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    """How long to wait for an answer."""
    check_url: bool = True
    """Refuse an address at which documents that have a linkout look like spam."""

    @field_validator("url")
    @classmethod
    def _usable_template(cls, value: str | None) -> str | None:
        if value is not None:
            parts = urlsplit(value)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("should start with http:// or https:// and a host")
            if DOC_FIELD in parts.netloc or DOC_FIELD not in parts.path + parts.query:
                raise ValueError(f"should have {DOC_FIELD} in its path or query, not in its host")
            if not value.isascii() or " " in value:
                raise ValueError("should have its spaces and accents percent-encoded")
        return value
