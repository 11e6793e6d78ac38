"""An Aodh evaluator that measures nothing, and believes the state that a user sets.

In a full cloud, setting an alarm's state calls no action: only an evaluator does that.
This one hands each such change to the real notifier, as the real evaluator would.
"""

import sys
import threading
from typing import Any

import oslo_messaging
from aodh import messaging, queue, service, storage


class Evaluator:
    def __init__(self, conf: Any) -> None:
        self.storage = storage.get_connection_from_config(conf)
        self.notifier = queue.AlarmNotifier(conf)
        self.states = {a.alarm_id: a.state for a in self.storage.get_alarms()}

    def info(
        self, context: Any, publisher: str, event: str, change: Any, metadata: Any
    ) -> None:
        alarm_id = change["alarm_id"]
        if event == "alarm.deletion":
            self.states.pop(alarm_id, None)
            return
        previous = self.states.get(alarm_id, "insufficient data")
        state = self.states[alarm_id] = change["detail"].get("state", previous)
        if event != "alarm.state_transition":
            return
        for alarm in self.storage.get_alarms(alarm_id=alarm_id):
            if alarm.enabled and (state != previous or alarm.repeat_actions):
                alarm.state = state  # the database may already hold a later one
                self.notifier.notify(alarm, previous, alarm.state_reason, {})


def main() -> None:
    conf = service.prepare_service(sys.argv[1:])
    listener = oslo_messaging.get_notification_listener(
        messaging.get_transport(conf),
        [oslo_messaging.Target(topic="aodh-changes")],
        [Evaluator(conf)],
    )
    listener.start(override_pool_size=1)  # one at a time keeps the changes in order
    threading.Event().wait()


if __name__ == "__main__":
    main()
