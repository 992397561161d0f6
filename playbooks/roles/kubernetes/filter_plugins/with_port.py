"""The filter `with_port`."""

from collections.abc import Callable


def with_port(host: str, port: object) -> str:
    """HOST:PORT, with an IPv6 address in brackets."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class FilterModule:
    def filters(self) -> dict[str, Callable[[str, object], str]]:
        return {"with_port": with_port}
