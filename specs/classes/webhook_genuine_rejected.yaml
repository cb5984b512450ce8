title: Genuine webhooks are refused
invariant: >-
  An event that the provider really sent is accepted and acted on; a forged one is still refused.
symptom: >-
  People pay and get nothing, and the provider's dashboard shows every webhook failing.
cause: >-
  The signature is checked against a parsed and re-serialised body, the wrong secret, or only one of several
  signatures.
fix: >-
  Hand the verifier the raw bytes, before any body parser, and accept any of the header's signatures.
cues:
  - [7, '{webhook}|stripe|paddle|twilio|svix', '40[013]s?|reject\w+|refus\w+|unauthori[sz]ed|forbidden|bounc\w+ off']
  - [5, '(web ?hooks?|deliveries|notifications|callbacks) (\w+ ){0,3}fail\w*|fail\w+ (web ?hooks?|deliveries)|endpoint (\w+ ){0,2}(disabled|failing)']
  - [8, '(invalid|bad|wrong) signature|signatures? (\w+ ){0,3}(fail\w*|mismatch\w*|errors?|invalid|(n''t|not|never) match\w*)|no signatures found|verification (\w+ )?fail\w*|raw body|fails? (\w+ )?verification']
  - [2, 'genuine|legitimate|real|valid|every|all', '{webhook}']
  - [7, 'accent\w*|umlauts?|non.?(ascii|english|latin)|unicode|emoji\w*|special characters?|utf.?8|diacritics?']
  - [4, 'rotat\w+|rolled', 'signing|webhook|endpoint secret']
  - [3.5, 'pay|paid|bought|subscrib\w+', 'nobody|no one|never|none|nothing']
  - [-5, '{forged}|declin\w+|api key|429']
topics:
  accents: 'accent|umlaut|non.?(ascii|english|latin)|unicode|emoji|special char|utf.?8|diacritic'
  rotation: 'rotat|rolled|two secrets|new secret'
