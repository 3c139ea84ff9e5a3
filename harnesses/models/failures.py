"""What went wrong with a call, and how to say so without giving a secret away."""

import re
from collections.abc import Iterable
from typing import Any

MOST_DETAIL = 300

# Providers agree on neither statuses nor codes for these, so their words are read too. The first match wins.
_BY_WORDS = {
    "no_quota": r"insufficient_quota|credit balance|insufficient (credits|balance)",
    "bad_key": r"api key not valid|(incorrect|invalid)[ _]api[ _]key|pass a valid api key",
    "context_overflow": (
        r"context_length_exceeded|exceed_context_size|maximum (context|prompt) length|prompt is too long"
        r"|exceeds? (the )?(available |model's )?context|input token count.{0,40}exceeds"
        r"|tokens\) is (too large to process|larger than the max context)"
    ),
    "no_vision": (
        r"(not|n't|no endpoints found that) support.{0,30}(image|vision|multimodal)|image_url is only supported"
        r"|(image|vision) inputs? (is |are )?not supported|not a multimodal|unknown variant .image_url"
        r"|missing data required for image input"
    ),
    "no_tools": r"(not|n't|no endpoints found that) support (tool|function)|tools param requires --jinja",
}
_BY_STATUS = {
    401: "bad_key",
    402: "no_quota",
    403: "forbidden",
    404: "unknown_model",
    408: "timeout",
    413: "context_overflow",
    429: "rate_limited",
}
_WINDOW = r"(?:context size \(|maximum (?:context|prompt) length is |tokens > |tokens allowed \(?)(\d{3,9})"

_LINES = {
    "bad_key": "{provider} refused the API key. Check {key}.",
    "forbidden": "{provider} refused access to {model}{detail}. Check what {key} may use.",
    "no_quota": "The {provider} account has no credit or quota left. Top it up, or choose another model.",
    "unknown_model": "{provider} does not know {model}{detail}. Check the model's name and {url}.",
    "context_overflow": "This is too long for {model}{detail}. Ask for less, or choose a model with a larger window.",
    "no_vision": "{model} cannot see images. Describe the image in words, or choose a model that can.",
    "no_tools": "{model} cannot call tools{detail}. Choose a model, or a chat template, that can.",
    "refused": "{provider}'s content filter stopped the answer. Try other words.",
    "rate_limited": "{provider} is limiting our calls{detail}. Try again shortly.",
    "timeout": "{model} stopped answering. Try again, or raise providers.{provider}.timeout.",
    "unreachable": "Cannot reach {provider}{detail}. Check the connection and {url}.",
    "unavailable": "{provider} failed{detail}. Try again shortly.",
    "bad_reply": "{provider}'s reply was unusable{detail}. Try again, and check {url} if it goes on.",
    "bad_request": "{provider} refused the request{detail}.",
}
_SECRET_LIKE = r"\w{2,9}://\S+|\b(?:sk|xai|gsk)[-_][\w*.-]{6,}|\bAIza[\w-]+|(?i:bearer) \S+"


class Failure(Exception):
    """One attempt failed. `detail` may hold a provider's words, so only `line` is fit to show."""

    def __init__(self, code: str, detail: str = "", *, field: str = "", retried: bool = False) -> None:
        super().__init__(code)
        self.code, self.detail, self.field = code, detail, field
        self.retried = retried
        """The openai client has already tried again, as far as that can help."""

    @classmethod
    def of(cls, status: int | None, error: Any) -> "Failure":
        """From the body of an HTTP error or, with no status, from an error inside a reply."""
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {"message": error}
        words, retried = str(error)[:4000].lower(), status is not None
        status = status or (fields["code"] if isinstance(fields.get("code"), int) else 500)
        code = next((code for code, pattern in _BY_WORDS.items() if re.search(pattern, words)), None)
        code = code or _BY_STATUS.get(status) or ("unavailable" if status >= 500 else "bad_request")
        detail = str(fields.get("message") or fields.get("detail") or "").strip()
        if not detail or detail.startswith("<"):
            detail = f"HTTP {status}"
        return cls(code, detail, field=str(fields.get("param") or ""), retried=retried)

    @property
    def window(self) -> int | None:
        """The real size of the window, if the provider said."""
        found = re.search(_WINDOW, self.detail) if self.code == "context_overflow" else None
        return int(found[1]) if found else None

    def refuses(self, field: str) -> bool:
        if self.code != "bad_request":
            return False
        # A field that is a plain word may stand in any sentence.
        return self.field == field or ("_" in field and field in self.detail)

    def line(self, secrets: Iterable[str], **names: str) -> str:
        detail = self.detail
        for secret in secrets:
            detail = detail.replace(secret, "[hidden]")
        detail = re.sub(_SECRET_LIKE, "[hidden]", " ".join(detail[:4000].split()))[:MOST_DETAIL].rstrip(".")
        return _LINES[self.code].format(detail=detail and f": {detail}", **names)
