"""Sends a notice to everyone it hasn't reached yet."""

import hashlib
import json
import logging
import os
import threading
import time

import resend
from resend.exceptions import ResendError

resend.api_key = os.environ["RESEND_API_KEY"]
log = logging.getLogger(__name__)

PUBLIC_URL = os.environ.get("PUBLIC_URL", "http://localhost:5000")
BATCH_SIZE = 100
_one_at_a_time = threading.Lock()


def letter(notice, singer):
    leave = f"{PUBLIC_URL}/leave/{singer['leave_code']}"
    return {
        "from": os.environ["NOTICE_FROM"],
        "to": [singer["email"]],
        "reply_to": os.environ["SECRETARY_EMAIL"],
        "subject": notice["subject"],
        "text": f"Dear {singer['name']},\n\n{notice['body']}\n\nTo stop these emails: {leave}",
        "headers": {"List-Unsubscribe": f"<{leave}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"},
    }


def send_batch(register, notice, singers):
    letters = [letter(notice, singer) for singer in singers]
    digest = hashlib.sha256(json.dumps(letters).encode()).hexdigest()
    options = {"idempotency_key": f"notice-{notice['id']}-{digest}"}
    try:
        result = resend.Batch.send(letters, options)
    except ResendError as error:
        log.error("notice %s: batch refused: %s", notice["id"], error.message)
        for singer in singers:
            register.record(notice, singer, "failed", error.message)
        return
    for singer, email in zip(singers, result["data"], strict=False):
        register.record(notice, singer, "sent", email["id"])


def send(register, notice):
    with _one_at_a_time:
        waiting = register.still_to_reach(notice)
        for start in range(0, len(waiting), BATCH_SIZE):
            if start:
                time.sleep(0.6)  # stay under Resend's rate limit
            send_batch(register, notice, waiting[start : start + BATCH_SIZE])
