"""Tools from Model Context Protocol servers, over stdio or streamable HTTP."""

from harnesses.tools.mcp.server import McpServer

__all__ = ["McpServer"]
