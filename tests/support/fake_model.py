"""What every fake model shares."""

from longtake.core.models.scheduler import turn


class Fake:
    """Lists its calls. `before` is run with each, to fail or to wait."""

    def __init__(self, name):
        self.name = name
        self.calls = []
        self.before = lambda call: None

    def load(self):
        pass

    def called(self, call):
        with turn():
            self.before(call)
            self.calls.append(call)
