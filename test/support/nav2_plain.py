"""Nav2's nodes with no ROS: a host whose TF, odometry and topics the test sets by hand."""

from types import SimpleNamespace

from bt_py import Factory, ManualClock, NoData, StatefulAction, Status, nav2
from bt_py.nav2.nodes.ports import PATH, POSE
from bt_py.nav2.settings import NodeSettings
from support.scripted import document


def pose(x, y=0.0, frame="map", stamp=0, facing="0;0;0;1"):
    return POSE.convert(f"{stamp};{frame};{x};{y};0;{facing}", {})


def path(*xs, frame="map"):
    made = PATH.convert(f"0;{frame}", {})
    made.poses = [pose(x) for x in xs]
    return made


def xs(poses):
    return [each.pose.position.x for each in poses]


class Plain:
    """A tree whose `<Work/>` leaves count their starts, and are RUNNING while `busy`."""

    def __init__(self, xml, **values):
        self.settings = NodeSettings()
        self.x = self.velocity = self.message = None
        self.starts, self.busy = 0, False
        plain = self

        class Work(StatefulAction):
            def on_start(self):
                plain.starts += 1
                return self.on_running()

            def on_running(self):
                return Status.RUNNING if plain.busy else Status.SUCCESS

        class Forever(StatefulAction):
            on_start = on_running = lambda _: Status.RUNNING

        factory, self.clock = Factory(), ManualClock()
        nav2.register(factory)
        factory.register(Work)
        factory.register(Forever)
        host = SimpleNamespace(own=lambda _: self)
        self.tree = factory.from_text(document(xml), clock=self.clock, host=host)
        self.board = self.tree.blackboard
        self.board.update(values)

    def transforms(self, *_, **__):
        return self

    odometry = last_message = updates = transforms

    def pose(self, frame, of):
        if self.x is None:
            raise NoData("no data on /tf")
        return pose(self.x, frame=frame)

    def speed(self):
        if self.velocity is None:
            raise NoData("no data on /odom")
        return self.velocity

    fastest_axis = speed

    def get(self):
        return self.message

    def tick(self, advance=0.0, x=None, **values):
        """Return the first letter of the status."""
        self.x = self.x if x is None else x
        self.clock.advance(advance)
        self.board.update(values)
        return self.tree.tick().name[0]

    def runs(self, *arguments, **options):
        """Tick, and tell whether that started a Work."""
        before = self.starts
        self.tick(*arguments, **options)
        return self.starts > before
