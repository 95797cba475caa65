"""What every Transport must do. To check one, inherit these tests and add a `pair` fixture."""

import threading

import pytest

from bt_py.transport.goal_protocol import CancelReply, Outcome
from bt_py.transport.interface import BEST_EFFORT, LATCHED, RELIABLE

TEXT, FIBONACCI = "std_msgs/msg/String", "test_msgs/action/Fibonacci"
FIRST, SECOND = bytes(range(16)), bytes(range(16, 32))


class Pair:
    """Two nodes of one namespace, `ours` and `theirs`, that can hear each other."""

    def __init__(self, ours, theirs, patience):
        self.ours, self.theirs, self.patience = ours, theirs, patience

    def until(self, condition):
        """Let both wait in turns until `condition` gives something true, and return that."""
        deadline = self.ours.steady.now() + self.patience
        while not (result := condition()):
            assert self.ours.steady.now() < deadline
            self.ours.wait(0.002)
            self.theirs.wait(0.002)
        return result


class Topic:
    """Their publisher, and our subscription to it."""

    def __init__(self, pair, qos=RELIABLE, depth=10):
        self.kind = pair.theirs.message_type(TEXT)
        self.publisher = pair.theirs.publisher(self.kind, "words", qos, 10)
        self.subscription = pair.ours.subscribe(pair.ours.message_type(TEXT), "words", qos, depth)
        pair.until(lambda: self.publisher.matched() and self.subscription.matched())
        self._pair = pair

    def say(self, *words):
        for word in words:
            self.publisher.publish(self.kind.make(data=word))
        self._pair.until(self.publisher.delivered)

    def take(self, most=10):
        return [self.subscription.decode(each.raw).data for each in self.subscription.take(most)]


class Job:
    """Their action server and our client. `heard` is what the client's listener was told."""

    type_name = FIBONACCI

    def __init__(self, pair):
        self.kind = pair.theirs.action_type(self.type_name)
        self.goals, self.cancels, self.heard = [], [], []
        self.server = pair.theirs.serve_action(self.kind, "job", self, keep_results=60)
        self.client = pair.ours.action_client(pair.ours.action_type(self.type_name), "job")
        pair.until(lambda: self.client.ready() and self.server.feedback_is_heard())
        self._pair = pair

    def accepts(self, request):
        return request.order >= 0

    def on_goal(self, goal):
        self.goals.append(goal)

    def on_cancel(self, goal):
        self.cancels.append((goal.id, goal.cancel_requested()))

    def on_acknowledgement(self, accepted):
        self.heard.append(accepted)

    def on_cancel_reply(self, reply):
        self.heard.append(reply)

    def on_result(self, outcome, result, nth=1):
        self.heard.append((outcome, list(result.sequence) if outcome is not Outcome.LOST else []))

    def reply(self):
        self._pair.until(lambda: self.heard)
        return self.heard.pop(0)

    def send(self, goal_id, order=1):
        self.client.send_goal(goal_id, self.kind.goal.make(order=order), self)
        return self.reply()


class TransportContract:
    def test_names_are_resolved_in_the_namespace(self, pair):
        namespace = pair.ours.name.rpartition("/")[0]
        assert pair.ours.resolve("a/b") == f"{namespace}/a/b"
        assert pair.ours.resolve("/a") == "/a"
        assert pair.ours.resolve("~/a") == f"{pair.ours.name}/a"
        with pytest.raises(ValueError, match="not a valid"):
            pair.ours.resolve("two words")

    def test_a_type_is_known_by_its_full_name(self, pair):
        assert pair.ours.message_type("std_msgs/String").name == TEXT
        assert pair.ours.action_type(FIBONACCI).name == FIBONACCI
        with pytest.raises(ValueError, match="expected a type such as"):
            pair.ours.service_type("Trigger")

    def test_messages_wait_until_they_are_taken_and_the_oldest_are_dropped(self, pair):
        topic = Topic(pair, depth=3)
        topic.say("a", "b", "c", "d")
        assert (topic.take(2), topic.take(), topic.take()) == (["b", "c"], ["d"], [])

    def test_a_message_has_its_time_of_sending_and_equal_ones_are_equal_when_raw(self, pair):
        topic = Topic(pair)
        before = pair.theirs.wall_time()
        topic.say("abc", "abc", "xyz")
        first, same, other = topic.subscription.take(3)
        assert before - 1000 <= first.source_timestamp <= pair.theirs.wall_time()
        assert first.raw == same.raw != other.raw

    def test_messages_tell_their_publishers_apart(self, pair):
        topic = Topic(pair)
        topic.say("a", "b")
        first, same = topic.subscription.take(2)
        second = pair.theirs.publisher(topic.kind, "words", RELIABLE, 10)
        [other] = pair.until(
            lambda: second.publish(topic.kind.make(data="c")) or topic.subscription.take(1)
        )
        assert first.publisher_id == same.publisher_id != other.publisher_id

    def test_a_subscription_calls_back_only_from_wait_and_only_while_it_is_told_to(self, pair):
        topic, heard = Topic(pair), []
        topic.subscription.on_message(lambda quiet_until: heard.append((quiet_until, topic.take())))
        topic.publisher.publish(topic.kind.make(data="a"))
        assert not heard
        [(quiet_until, words)] = pair.until(lambda: heard)
        assert words == ["a"] and quiet_until <= pair.ours.steady.now()
        topic.subscription.on_message(None)
        topic.say("b")
        pair.ours.wait(0)
        assert len(heard) == 1 and topic.take() == ["b"]

    def test_a_late_subscription_gets_a_latched_message(self, pair):
        kind = pair.theirs.message_type(TEXT)
        pair.theirs.publisher(kind, "words", LATCHED, 1).publish(kind.make(data="early"))
        late = pair.ours.subscribe(pair.ours.message_type(TEXT), "words", LATCHED, 1)
        [message] = pair.until(lambda: late.take(1))
        assert late.decode(message.raw).data == "early"

    def test_publishers_are_listed_until_they_close(self, pair):
        topic = Topic(pair, BEST_EFFORT)
        pair.until(
            lambda: [each.node for each in pair.ours.publishers("words")] == [pair.theirs.name]
        )
        [found] = pair.ours.publishers("words")
        assert (found.type, found.qos) == (TEXT, BEST_EFFORT)
        assert pair.ours.count_publishers(topic.subscription.name) == 1
        topic.publisher.close()
        pair.until(lambda: not pair.ours.publishers("words") and not topic.subscription.matched())

    def test_a_closed_subscription_leaves_the_graph_and_calls_back_no_more(self, pair):
        topic = Topic(pair)
        topic.subscription.on_message(lambda _: pytest.fail("it was closed"))
        topic.publisher.publish(topic.kind.make(data="a"))
        topic.subscription.close()
        pair.until(lambda: not topic.publisher.matched())

    def test_a_call_is_answered_unless_it_is_forgotten(self, pair):
        kind, replies = pair.theirs.service_type("std_srvs/srv/SetBool"), []
        client = pair.ours.service_client(pair.ours.service_type(kind.name), "switch")
        assert not client.ready()
        pair.theirs.serve(kind, "switch", lambda request: kind.response.make(success=request.data))
        pair.until(client.ready)
        client.forget(client.call(kind.request.make(data=False), replies.append))
        client.call(kind.request.make(data=True), replies.append)
        assert [reply.success for reply in pair.until(lambda: replies)] == [True]
        client.close()

    @pytest.mark.parametrize(
        ("succeeded", "outcome"), [(True, Outcome.SUCCEEDED), (False, Outcome.ABORTED)]
    )
    def test_a_goal_runs_until_it_is_finished(self, pair, succeeded, outcome):
        job = Job(pair)
        assert job.send(FIRST, order=7) is True
        [goal] = job.goals
        assert (goal.id, goal.request.order) == (FIRST, 7)
        job.client.request_result(FIRST)
        goal.finish(succeeded, job.kind.result.make(sequence=[1, 2]))
        assert job.server.owes_results()
        assert job.reply() == (outcome, [1, 2])
        pair.until(lambda: not job.server.owes_results())

    def test_a_cancel_reaches_only_its_own_goal(self, pair):
        job = Job(pair)
        assert job.send(FIRST) and job.send(SECOND)
        job.client.request_cancel(SECOND)
        assert job.reply() is CancelReply.AGREED
        assert pair.until(lambda: job.cancels) == [(SECOND, True)]
        assert not job.goals[0].cancel_requested()
        job.goals[1].finish(False, job.kind.result.blank())
        job.client.request_result(SECOND)
        assert job.reply() == (Outcome.CANCELED, [])

    def test_a_rejected_goal_is_unknown_to_its_server(self, pair):
        job = Job(pair)
        assert job.send(FIRST, order=-1) is False
        job.client.request_cancel(FIRST)
        assert job.reply() is CancelReply.UNKNOWN
        job.client.request_result(FIRST)
        assert job.reply() == (Outcome.LOST, [])
        assert not job.goals

    def test_one_server_answers_a_server_probe(self, pair):
        job = Job(pair)
        job.client.probe_servers(job.heard.append)
        assert job.reply() == 1

    def test_feedback_names_its_goal(self, pair):
        job, taken = Job(pair), []
        assert job.send(FIRST) and job.send(SECOND)
        job.goals[1].publish_feedback(job.kind.feedback.make(sequence=[2]))
        job.goals[0].publish_feedback(job.kind.feedback.make(sequence=[1]))
        pair.until(lambda: taken.extend(job.client.take_feedback()) or len(taken) == 2)
        decoded = [(goal, list(job.client.view_feedback(raw).sequence)) for goal, raw in taken]
        assert decoded == [(SECOND, [2]), (FIRST, [1])]

    def test_nothing_is_heard_of_a_forgotten_goal(self, pair):
        job = Job(pair)
        job.client.send_goal(FIRST, job.kind.goal.make(order=-1), job)
        job.client.forget(FIRST)
        assert job.send(SECOND) is True and not job.heard

    def test_a_server_can_be_given_a_goal_by_its_own_node(self, pair):
        job = Job(pair)
        job.server.submit(job.kind.goal.make(order=3))
        assert [goal.request.order for goal in pair.until(lambda: job.goals)] == [3]

    def test_a_restored_goal_has_feedback_a_cancel_and_a_result_under_its_old_id(self, pair):
        job, taken = Job(pair), []
        goal = job.server.restore(FIRST, job.kind.goal.make(order=3), False)
        job.client.listen(FIRST, job)
        job.client.request_result(FIRST)
        job.client.request_cancel(FIRST)
        assert job.reply() is CancelReply.AGREED
        assert pair.until(lambda: job.cancels) == [(FIRST, True)] and not job.goals
        goal.publish_feedback(job.kind.feedback.make(sequence=[1]))
        pair.until(lambda: taken.extend(job.client.take_feedback()) or taken)
        goal.finish(False, job.kind.result.make(sequence=[5]))
        assert job.reply() == (Outcome.CANCELED, [5]) and taken[0][0] == FIRST

    def test_a_restarted_server_has_a_new_id(self, pair):
        job = Job(pair)
        [old] = pair.until(job.client.servers)
        job.server.close()
        pair.until(lambda: not job.client.servers() and not job.client.ready())
        pair.theirs.serve_action(job.kind, "job", job, keep_results=60)
        assert old not in pair.until(job.client.servers)

    def test_another_thread_can_end_a_wait(self, pair):
        thread = threading.Thread(target=pair.ours.interrupt)
        thread.start()
        thread.join()
        began = pair.ours.steady.now()
        pair.ours.wait(pair.patience)
        assert pair.ours.steady.now() - began < pair.patience / 2
