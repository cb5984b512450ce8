title: An expired or foreign session token is accepted
invariant: >-
  A genuine token that is expired, early, or meant for another app is treated as no token.
symptom: >-
  Old tokens keep working, or a token from another app opens this one.
cause: >-
  The signature is verified, but the expiry, issuer, audience or authorised party is not.
fix: >-
  Let the library check `exp` and `nbf`, and give it the issuer and the parties that you expect.
cues:
  - [9, '{token}', 'expir\w+|exp|nbf|stale|old|(hours|days|weeks|months) (ago|later|after)|last (week|month|year)|yesterday|forever|indefinitely|long after|never (time|end)\w*|not yet valid']
  - [9, '{token}', 'issuer|iss|audience|aud|azp|authori[sz]ed part\w+|(another|other|different|sister|second|unrelated) (\w+ )?(app|application|site|project|instance|environment|origin|domain|frontend|product|service)s?|staging']
  - [6, '(sign|logg?)\w*[ -]out|revoked|offboard\w+|left the company', '{token}', 'still|keeps?|continu\w+']
  - [-7, '(api|secret|stripe|resend|twilio|github|auth) (keys?|tokens?)|checkout|web ?hooks?']
topics:
  expiry: 'expir|\bold\b|stale|ago\b|forever|long after'
  early: 'nbf|not yet|future'
  issuer: 'issuer|\biss\b'
  audience: 'audience|\baud\b'
  party: '\bazp\b|authori[sz]ed part'
