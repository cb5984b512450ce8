title: Part of an incoming message is lost
invariant: >-
  An app that keeps a customer's message keeps its words, and every picture that came with it.
symptom: >-
  Incoming emails show up with an empty body, or only one of several texted photos appears.
cause: >-
  The handler reads only the first attachment, or takes the body from an event or a call that doesn't hold it.
fix: >-
  Read every attachment that the event counts, and fetch the body of a received email by the call for received ones.
cues:
  - [13, 'inbound|incoming|received|repl(y|ies)|texted|texts? (us|in)|sen[dt]s? (us|in)|mms', '(empty|blank|missing|no|without) ~ (body|text|content)|(body|bodies|content) ~ (empty|blank|missing|null)']
  - [13, 'photos?|pictures?|images?|attachments?|media', 'only (the first|one)|missing|lost|dropped|not (show|appear|display|sav)\w*', 'inbound|incoming|mms|text\w*|messages?|whatsapp']
topics:
  pictures: 'photo|picture|image|attachment|media|\bmms\b'
