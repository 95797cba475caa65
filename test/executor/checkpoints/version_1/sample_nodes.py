"""The Python node of awaiting.xml."""

from bt_py import AsyncAction, Output


class Dose(AsyncAction):
    total = Output(int)

    async def run(self):
        first = await self.call_action("pkg/action/Job", "job", order=1).options(once=True)
        second = await self.call_action("pkg/action/Job", "job", order=2)
        self.total = first.value + second.value
