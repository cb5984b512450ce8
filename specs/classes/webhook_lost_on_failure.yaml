title: A failure during a webhook loses the event
invariant: >-
  When a dependency fails during a delivery, the app ends, after the provider's retry, as it does after a clean
  one.
symptom: >-
  After a short outage some paid orders stay pending for good, while the provider shows their webhooks as
  delivered.
cause: >-
  The handler swallows the error and answers 200, or marks the event as done before the work, so the retry never
  comes or is skipped.
fix: >-
  Answer 5xx when the work fails, and record the event only together with the finished work.
cues:
  - [7, '{outage}', '{vanished}', 'paid|pay\w*|charged|bought|buy\w*|purchas\w+|order\w*|{webhook}|subscri\w+|book\w+|sign\w* ?ups?|signed up|donat\w+|retry|attempt|enrol\w+|regist\w+|messages?|replies']
  - [2, '{outage}', '{webhook}']
  - [3, '{outage}', 'delivered|200s?|succe\w+|acknowledg\w+|for good|forever|permanently|green|came back|(is|was) back|recover\w+|afterwards|ok']
  - [7, '{webhook}|{provider}|attempt', '(never|not|no) (\w+ )?(retr\w+|tr(y|ies|ied) again|resen[dt]\w*)|(retry|retries|second|redelivery) ~ (ignored|skipped|dropped|discarded)', '{outage}|{vanished}|fail\w*|errors?']
  - [7, '{webhook}', 'swallow\w*|catch\w* ~ errors?|(200|ok) ~ (even|although|though|anyway|regardless)|(mark|record)\w* ~ (processed|done|handled|seen) before']
  - [4, 'a few|some|occasionally|sometimes|now and then|once in a while|handful', 'paid|pay|bought', 'never (got|get|receiv\w+)|pending|nothing']
  - [3, '{vanished}', '{webhook}', '(as|marked|were|all|shows?|showing) (\w+ )?(delivered|200|successful)']
  - [-5, '429|rate limit\w*|40[013]s?|rotat\w+|signature|{double_charge}']
topics:
  database: '(database|\bdb\b|postgres|mysql|sqlite|mongo\w*)\W+(\w+\W+){0,3}(down|outage|trouble|unavailable|unreachable|restart|fail|lock|hiccup|blip)'
  message: 'e-?mail|\bmail|\btexts?\b|sms|receipt|notif\w+ (never|was)'
