"""The web dashboard, and the Prometheus metrics."""

from streamspider.dashboard.server import serve

__all__ = ["serve"]
