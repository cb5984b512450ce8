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
  - [9, '{token}', '{forged}|edit\w*|modif\w+|alter\w*|swapp\w+|chang\w+ (the |their |its )?(\w+ )?(id|sub|role|claims?|payload|email)|self.?(made|signed)|own key|home.?made|alg\w*|hs256|decod\w+|jwt\.io|(made|mint\w*|wrote|built|generat\w+) (\w+ ){0,2}(own|up)|any key|random (key|secret)']
  - [6, 'jwts?|tokens?', 'signatures?|unverified|(n''t|not|never) (\w+ )?verif\w+']
  - [5, '(log|logg\w+|sign\w*|act\w*) (in )?as (an)?(other|y)|impersonat\w+|(another|other) (user|customer|people|person)(''s|s'')|someone else''s|(themselves|himself|herself) (an )?admin|account takeover']
  - [-5, 'web ?hooks?|expir\w+']
