"""A coding CLI as a specialist: spoken to over the Agent Client Protocol, confined, metered and steered."""

from harnesses.coding.agent import CodingAgent

__all__ = ["CodingAgent"]
