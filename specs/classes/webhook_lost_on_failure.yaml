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
  - [5, '{outage}', '{never}', 'paid|pay\w*|bought|purchas\w+|orders?|{webhook}|subscri\w+|book\w+|sign\w+ up']
  - [2, '{outage}', '{webhook}']
  - [2, '{outage}', 'delivered|200|succe\w+|acknowledg\w+|never retr\w+|for good|forever|permanently']
  - [6, '{webhook}|stripe|paddle', '(never|not|n''t) (\w+ )?retr\w+|retry (is|was|gets?) (ignored|skipped)|retries (are|were|get) (ignored|skipped)']
  - [5, '{webhook}|handler', 'swallow\w*|lost|loses?|losing|(200|ok)\b.*\b(even|although|though)|mark\w+ (\w+ ){0,3}(processed|done|handled) before']
  - [3, '(a few|some|occasionally|sometimes|now and then|once in a while|handful)', 'paid|pay|bought', '{never}']
  - [-3, '429|rate.?limit\w*|401|rotat\w+']
