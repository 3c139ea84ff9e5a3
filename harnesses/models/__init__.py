"""Models behind any `/chat/completions` endpoint."""

from harnesses.models.client import Model, Request
from harnesses.models.registry import Models, Provider
from harnesses.models.stream import Completion

__all__ = ["Completion", "Model", "Models", "Provider", "Request"]
