"""Proxies on PostgreSQL that any scenario can use as it would one on SQLite."""

from .client import request
from .proxy import Proxy


class Alone:
    """Mixed into a Proxy that is the only user of its --store."""

    def kill(self):
        super().kill()
        self.sql("DELETE FROM nodes")  # Or the next start would wait for its lease to run out.


class Fronted(Alone):
    """This process makes and owns every run. All other requests go to a second node, the front,
    which has to pass them on. The two start and end together."""

    front = None

    def start(self):
        super().start()
        self.direct = self.address
        if self.front is not None:
            self.own_all()
        self.front = Proxy(self.data, *self.flags)
        self.front.env, self.front.secrets = self.env, self.secrets
        self.address = self.front.start().address
        return self

    def own_all(self):
        """A run that has no owner would go to the first node that is asked for it."""
        url = "%://{}:{}".format(*self.direct)
        self.sql("UPDATE runs SET owner = (SELECT max(id) FROM nodes WHERE url LIKE ?)", url)

    def call(self, method, target, token=None, body=None, headers=None):
        if (method, target) != ("POST", "/v1/runs"):
            return super().call(method, target, token, body, headers)
        answer = request(self.direct, method, target, token, body, headers)
        if answer.status == 201:
            self.own_all()
        return answer

    def wait(self):
        try:
            return super().wait()
        finally:
            if self.front is not None:
                self.front.stop()

    def kill(self):
        self.front.kill()
        super().kill()
