"""A made-up network. Nothing here opens a socket or asks a real resolver."""

import httpx

PUBLIC = "203.0.113.10"


class Network:
    def __init__(self, **hosts):
        """Each NAME is the host NAME.example: its addresses, or a function that gives them."""
        self.hosts = {f"{name}.example": addresses for name, addresses in hosts.items()}
        self.routes = {}
        self.seen = []
        self.options = {"transport": httpx.MockTransport(self._answer), "resolver": self._resolve}

    def on(self, url, reply):
        """`reply` is a JSON value, a Response, or a function of the request that gives one of those."""
        url = httpx.URL(url)
        self.routes[url.netloc.decode(), url.path] = reply
        return str(url)

    @property
    def contacted(self):
        return {request.url.host for request in self.seen}

    def _resolve(self, host):
        addresses = self.hosts.get(host, [])
        return addresses() if callable(addresses) else addresses

    def _answer(self, request):
        self.seen.append(request)
        reply = self.routes.get((request.headers["host"], request.url.path), httpx.Response(404))
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, httpx.Response) else httpx.Response(200, json=reply)
