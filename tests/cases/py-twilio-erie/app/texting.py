import logging
import os
import time

from database import connect
from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client

log = logging.getLogger("walks.sms")
twilio = Client(os.environ["TWILIO_ACCOUNT_SID"], os.environ["TWILIO_AUTH_TOKEN"])


def send(to, body):
    try:
        twilio.messages.create(to=to, from_=os.environ["TWILIO_PHONE_NUMBER"], body=body)
    except (TwilioRestException, OSError) as exc:
        log.warning("text to %s failed: %s", to, exc)
        return False
    return True


def remind(group, text):
    outcome = {"sent": [], "failed": []}
    body = f"{group['name']}: {text} (Reply to reach {group['leader_name']}, STOP to opt out)"
    with connect() as db:
        for walker in db.execute("select * from walker where group_id = ? and texts", (group["id"],)).fetchall():
            if send(walker["phone"], body):
                db.execute("update walker set last_texted_at = ? where id = ?", (time.time(), walker["id"]))
                outcome["sent"].append(walker["name"])
            else:
                outcome["failed"].append(walker["name"])
    return outcome


def handle_reply(sid, phone, body):
    """Pass a walker's text to the leader of the group that last wrote to them."""
    with connect() as db:
        walker = db.execute(
            """select w.id, w.name, g.leader_phone from walker w join walking_group g on g.id = w.group_id
               where w.phone = ? order by w.last_texted_at desc, w.id desc""",
            (phone,),
        ).fetchone()
        if walker is None:
            return
        stored = db.execute(
            "insert or ignore into reply (sid, walker_id, body) values (?, ?, ?)", (sid, walker["id"], body)
        )
        if stored.rowcount and send(walker["leader_phone"], f"{walker['name']} says: {body}"):
            db.execute("update reply set relayed = 1 where sid = ?", (sid,))
