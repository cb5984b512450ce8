import os

import resend

resend.api_key = os.environ.get("RESEND_API_KEY")
FROM = os.environ.get("MAIL_FROM", "Topline Trees <dave@example.com>")


def send(to, subject, text):
    try:
        r = resend.Emails.send({"from": FROM, "to": [to], "subject": subject, "text": text})
        return r["id"]
    except Exception:
        # don't take the whole page down over an email
        return None
