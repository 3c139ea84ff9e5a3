"""Models behind any `/chat/completions` endpoint, and one that runs on this machine."""

from harnesses.models.client import Model, Request
from harnesses.models.embeddings import Embeddings
from harnesses.models.providers import Provider
from harnesses.models.registry import Models
from harnesses.models.stream import Completion

__all__ = ["Completion", "Embeddings", "Model", "Models", "Provider", "Request"]
