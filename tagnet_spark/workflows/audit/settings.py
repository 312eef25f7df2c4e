"""Where the audit looks documents up, and how fast."""

import re
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from tagnet_spark.core.settings import Section

DOC_FIELD = "{doc}"


class AuditSettings(Section):
    verdict_columns: str | None = Field(default=None, min_length=1)
    """The verdicts' columns, in order (doc,verdict) or by name."""
    url: SecretStr | None = None
    """The address of a document's page, with {doc} for its id. 200 means good; 404 or 410, spam."""
    lookups_per_second: float = Field(default=1, gt=0)
    """The most requests in a second, retries included."""
    max_lookups: int | None = Field(default=None, ge=0)
    """Stop after this many documents; the next audit goes on from there."""
    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    """How long to wait for an answer."""
    check_url: bool = True
    """Count a verdict only while the site answers rightly for known good and impossible ids."""

    @field_validator("url")
    @classmethod
    def _usable_template(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        value = secret.get_secret_value()
        if not re.fullmatch("[!-~]+", value):
            raise ValueError("should have its spaces and accents percent-encoded")
        try:
            parts = urlsplit(value)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # Its message may quote a password.
            usable = False
        if not usable:
            raise ValueError(
                "should start with http:// or https:// and a host, and any password in it "
                "should be percent-encoded"
            )
        if DOC_FIELD in parts.netloc or DOC_FIELD not in parts.path + parts.query:
            raise ValueError(f"should have {DOC_FIELD} in its path or query, not in its host")
        return secret
