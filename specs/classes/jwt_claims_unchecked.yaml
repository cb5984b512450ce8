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
  - [9, '{token}', 'expir\w+|exp|nbf|stale|old|ancient|(hours|days|weeks|months|years?) (ago|later|after|old)|last (week|month|year|quarter|term|summer|spring|winter|night)|yesterday|forever|for ever|indefinitely|long after|never (time|end|run)\w*|not (yet )?valid|(run|ran) out|lifetime|lapsed|timed out|future|next week|tomorrow|(weeks|months) earlier|runs out|from (january|february|march|april|may|june|july|august|september|october|november|december)|should (only )?last']
  - [9, '{token}', 'issuer|iss|audience|aud|azp|authori[sz]ed part\w+|(another|other|different|sister|second|unrelated|separate|partner|wrong|own) (\w+ ){0,2}(app|application|site|website|project|instance|environment|origin|domain|frontend|product|service|portal)s?|staging|(dev|development|test|demo) (\w+ )?(instance|project|environment|site|app)|(meant|issued|minted|intended|made) (for|to|by)|not meant']
  - [8, '(?<!card )issuer|azp|nbf|aud|exp|(check|verif|validat|look)\w* ~ audience']
  - [6, '(sign|logg?)\w* out|offboard\w+|left the company', '{token}', 'still|keeps?|continu\w+']
  - [3.5, 'jwts?|tokens?', 'still (works?|opens?|lets?|gets?|accepted|valid)']
  - [-9, '(api|secret|stripe|resend|twilio|github|auth) (keys?|tokens?)|checkout|web ?hooks?|(our|the) access token|too (soon|early|quickly|fast)|logged out|kicked out|{claims_success}']
topics:
  expiry: 'expir|\bold\b|stale|ago\b|forever|long after'
  early: 'nbf|not yet|future'
  issuer: 'issuer|\biss\b'
  audience: 'audience|\baud\b'
  party: '\bazp\b|authori[sz]ed part|(other|another|different) (origin|domain|subdomain|site|website|front.?end)|shares? (\w+ ){1,2}clerk'
