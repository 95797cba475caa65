"""The patrol's own node."""

from bt_py import Condition, Input


class IsCharged(Condition):
    """Holds once the battery has enough for another round."""

    level = Input(float, description="from 0 to 1")
    enough = Input(float, default=0.9)
    also_writes = ()  # tells `bt_py verify` that it changes no key

    def check(self) -> bool:
        return self.level >= self.enough or self.no(f"the battery is at {self.level:.0%}")
