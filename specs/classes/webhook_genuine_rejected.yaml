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
  - [5, '{provider}', 'errors? (for|on|next to) (each|every)|403|400|error rate|not deliver|not authentic', '!{api_key}']
  - [7, '(every|all|each|inbound|incoming|real) ~ (texts?|sms|messages?|repl\w+|calls?|posts?|requests?)', '40[03]s?|forbidden', '!{api_key}|{token}']
  - [8, '{webhook}|{provider}', '40[013]s?|reject\w+|refus\w+|unauthori[sz]ed|forbidden|bounc\w+ off|turn\w+ (\w+ )?away|bad request', '{webhook}|signature|inbound|attempts?|our (end|side|url|server)']
  - [7, '(web ?hooks?|deliver(y|ies)|notifications?|callbacks?|events?|endpoint|attempts?) ~ (fail\w*|red|erroring|disabled)|(fail\w+|disabl\w+) ~ (web ?hooks?|deliveries|endpoint)', '!{outage}']
  - [10, '(invalid|bad|wrong) signatures?|signatures? ~ (fail\w*|mismatch\w*|errors?|invalid|(not|never) match\w*)|no signatures found|verification ~ fail\w*|raw body|body pars\w+|fail\w* ~ (verification|signature)']
  - [2, 'genuine|legitimate|real|valid|actual|every|all', '{webhook}']
  - [8, 'accent\w*|umlauts?|non (ascii|english|latin)|unicode|emojis?|special characters?|utf ?8|diacritics?|(japanese|chinese|korean|cyrillic|arabic|greek|foreign) (names?|characters|letters|text)|\w*[à-öø-ÿ]\w*', '{never}|{webhook}|fail\w*|refus\w+|reject\w+']
  - [6, 'rotat\w+|rolled|chang\w+|new', '(signing|webhook|endpoint) secret']
  - [4, 'pay|pays|paid|bought|purchas\w+|subscrib\w+|orders?|payments?', 'nobody|no one|none|every(one|body) ~ (never|nothing)|(never|not) (get|got|receive)\w* ~ (access|anything)']
  - [7, '{provider}|{webhook}', '(never|not) (\w+ )?(appear|show|land|arriv|reach|sync|sav|stor|creat|insert|writ|make it|end up)\w* ~ (our|my|the) (\w+ )?(database|db|tables?|collections?|backend|records)', '!{listing}|{outage}|some\w*']
  - [-7, '{forged}|declin\w+|api key|429|jwts?|(accept|trust)\w* (any|what)\w*']
topics:
  accents: 'accent|umlaut|non.?(ascii|english|latin)|unicode|emoji|special char|utf.?8|diacritic'
  rotation: 'rotat|rolled|two secrets|new secret'
  proxy: 'proxy|load.?balanc|nginx|ingress|tunnel|behind'
  proxy host: '\bhost\b|hostname|public (url|domain|address)'
  retired price: '(old|retired|legacy|archived|previous|grandfather\w*|unknown) (\w+ )?price|prices? (up|rise|increase)'
