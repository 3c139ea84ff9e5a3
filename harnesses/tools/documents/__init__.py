"""Search over a folder of documents and a thread's uploads."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harnesses.tools.documents.resource import Documents, Uploads

__all__ = ["Documents", "Uploads"]


def __getattr__(name: str) -> Any:
    """The child that reads files imports this package too, and starts sooner without the rest."""
    if name not in __all__:
        raise AttributeError(name)
    from harnesses.tools.documents import resource

    return getattr(resource, name)
