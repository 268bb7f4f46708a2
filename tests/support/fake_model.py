"""What every fake model shares."""

from longtake.core.models.scheduler import compute_slot


class Fake:
    """Lists its calls. `before` is run with each, to fail or to wait."""

    def __init__(self, name):
        self.name = name
        self.calls = []
        self.before = lambda call: None

    def load(self):
        pass

    def called(self, call):
        with compute_slot():
            self.before(call)
            self.calls.append(call)
