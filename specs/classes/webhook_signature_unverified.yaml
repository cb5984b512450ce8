title: Anyone can send the webhook
invariant: >-
  An event that the provider never sent has no effect; a genuine one still does.
symptom: >-
  Orders are marked paid, or records change, with nothing behind them at the provider.
cause: >-
  The handler trusts the request's body without checking its signature, or checks it only when the header is
  there.
fix: >-
  Verify the signature over the raw body with the provider's SDK, and refuse whatever fails or has none.
cues:
  - [5, '{forged}', '{webhook}|payments?|orders?|requests?|posts?|texts?|messages?|sms|purchas\w+|paid|stripe|paddle|twilio|json|payloads?']
  - [2, '{forged}', '{webhook}']
  - [6, 'signatures?|hmac|signing secret', '(never|not|n''t|no|without|nobody|skip\w*|missing|lacks?) (\w+ ){0,3}(check\w*|verif\w+|validat\w+|signature)|unverified|unchecked|accept\w*|ignor\w+|any']
  - [6, '{webhook}', 'unverified|unauthenticated|(not|n''t|never) (\w+ )?(verif\w+|authenticat\w+)']
  - [5, '{stranger}', 'post\w*|send\w*|sent|call\w*|hit\w*|curl|trigger\w*', '{webhook}|url|json|paid|free|themselves|credits?|requests?']
  - [6, '(not|n''t|never|no|nothing|nowhere)\b.{0,50}\b(in|on|at|from) (the |our )?(stripe|paddle|twilio|clerk|resend|github|provider)|(stripe|paddle|twilio|clerk|resend|github)(''s)? (\w+ )?(has|shows?|knows|lists) (no|nothing)|no (matching|corresponding|such|record of|trace)']
  - [4, 'never (sent|wrote|happened|made|placed)|(didn''t|did not) send']
  - [3, 'without (ever )?paying|never paid|for free|nobody paid|no payment']
  - [5, 'replay attack|captured (\w+ )?(request|webhook)|old (\w+ )?(request|webhook)s? (\w+ ){0,3}(accept|work)\w*']
  - [-5, 'jwts?|session tokens?|bearer|log.?in|logged|sign in as|own token']
  - [-4, 'genuine|legitimate|400s?|reject\w+|refused|fail\w*|declin\w+']
