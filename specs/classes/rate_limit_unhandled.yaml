title: A 429 leaves work half done
invariant: >-
  When the provider answers 429, the work completes, or nothing is claimed and nothing is left half done.
symptom: >-
  In a big batch only the first few go out, yet the app says that all did.
cause: >-
  The code ignores the 429, or retries before `Retry-After` has passed and gives up.
fix: >-
  Wait for `Retry-After` and try again; if that fails, report what was not done.
cues:
  - [11, '429s?|rate ?limit\w*|too many requests|throttl\w+|retry after|per (second|minute)|slow down|too (fast|quickly) for|(sending|request|api) (limit|cap|quota)s?']
  - [7, '{crowd}', '{partly}', '{mail}|refund\w*|charg\w+|invoic\w+|upload\w*|creat\w+']
  - [6, '{peak}', '{never}|fail\w*|error\w*|half|missing|lost']
  - [3, '{crowd}|{peak}', 'half (\w+ )?(created|done|made|finished|set up)|half ?way|part ?way|midway|in the middle|first (few|handful|dozen|couple)|small\w*|short']
  - [4, 'only some|some of|only (about )?(half|part)', '{mail}', '{claims_success}']
  - [-5, 'twice|double[ds]?|duplicat\w+|identical|bounc\w+|complain\w*|spam|signature']
  - [-4, '{outage}', '{webhook}']
