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
  - [6, 'any (post|request|json)|(sending|posting|sent) (a|an|some) (\w+ )?(request|json|post)|({provider}) never (\w+ )?(billed|received|sent|saw|heard|charged)|knows nothing|(leaving off|missing|no|without|omit\w*) (the |a |any )?signature(?!s)']
  - [7, '{forged}', '{webhook}|payments?|orders?|requests?|post\w*|texts?|messages?|sms|purchas\w+|paid|{provider}|json|payloads?|replies|bounces?']
  - [2, '{forged}', '{webhook}']
  - [7, 'signatures?|hmac|secret', '(never|not|no|without|nobody|skip\w*|missing|lacks?) ~ (check\w*|verif\w+|validat\w+|signature|secret)|unverified|unchecked|accept\w*|ignor\w+']
  - [7, '{webhook}', 'unverified|unauthenticated|(not|never|without) ~ (verif\w+|authenticat\w+|(came|comes?) from)|trusts?|(accepts?|believes?) (any|what|every)\w*']
  - [7, '{stranger}', 'post\w*|send\w*|sent|call\w*|hit\w*|curl|trigger\w*|knows?|found|guess\w*', '{webhook}|json|url', '!{success_page}']
  - [7, '(not|never|no|nothing|nowhere|none) ~ (in|on|at|from|by|to) (the |our )?({provider}|dashboard|console)|({provider}|dashboard|console) ~ (has|have|shows?|knows|lists) (no|nothing|never)|no (matching|corresponding|such|record of|trace)', '!{claims_success}|{peak}|{listing}']
  - [6, 'never (\w+ )?(sent|wrote|happened|made|placed|took place|existed|occurred)|(did not) (send|write|make|happen)|not exist', '{webhook}|texts?|purchases?|payments?|push|messages?|replies|orders?|transactions?', '(that|they|which|who|\w+s|she|he) (never|did not|does not|do not)', '!{outage}']
  - [3, '{free}']
  - [7, 'replay attack|(captur|intercept)\w+ ~ (request|webhook|event)|old (\w+ )?(request|webhook)s? ~ (accept|work)\w*']
  - [-7, 'jwts?|(session|login|bearer|own) tokens?|bearer|log ?in|logged|sign in as|sessions?|cookies?']
  - [-5, 'genuine|legitimate|40[013]s?|reject\w+|refused|fail\w*|declin\w+|no signatures found']
topics:
  replay: 'replay\w* (an? )?old|captured|timestamp|days? (old|later)'
