title: A forged session token is accepted
invariant: >-
  A session token that the provider did not sign is treated as no token; a genuine one still works.
symptom: >-
  Someone reads another user's data by editing the user id inside their own token.
cause: >-
  The token is decoded without verifying its signature, or the token itself is allowed to choose the algorithm.
fix: >-
  Verify with the provider's published key, and allow only its algorithm.
cues:
  - [9, '{token}', '{forged}|edit\w*|modif\w+|alter\w*|swap\w*|rewr\w+|base64|(chang|replac|put|sett?|flipp?)\w* ~ (id|sub|role|fields?|org|name|claims?|payload|e ?mail|admin|name)|self (made|signed)|own (key|secret)|alg\w*|hs256|hmac|decod\w+|jwt io|(made|make|mint\w*|wrote|writ\w+|buil\w+|generat\w+|creat\w+|sign\w*) ~ (own|up|myself|themselves|himself|herself)|(any|random|wrong|different|public) (\w+ )?(key|secret)|(i|he|she|they) signed|corrupt\w+|(never|not) issue\w*|garbage|gibberish|nonsense|last part']
  - [6, 'jwts?|tokens?|cookies?', 'signatures?|unverified|(not|never|without) ~ (verif\w+|who signed)', '!(verify|check|checks|verifies) the signature (, )?but|(properly|correctly|validly) signed']
  - [5, '(log|logg\w+|sign\w*|act\w*) (in )?as ~ (another|other|any\w*|admin|someone|me)|impersonat\w+|whoever ~ (like|want)|(themselves|himself|herself) (an )?admin|account takeover|become (any|an admin|another)']
  - [3, '{token}', '(another|other) (user|customer|people|person|tenant|member|patient)s?|someone else']
  - [-6, 'web ?hooks?|endpoint|expir\w+|(api|auth|twilio|github) (keys?|tokens?)|{claims_success}']
