title: A refused API key is reported as success
invariant: >-
  When the provider refuses the app's key, the app does not report or store the work as done.
symptom: >-
  Since a key was rotated nothing has gone out, yet the app says that everything was sent.
cause: >-
  The code never looks at the answer's status, or at the `error` that the SDK returns instead of raising.
fix: >-
  Treat every answer but a success as a failure, and store and report it as one.
cues:
  - [8, 'rotat\w+|revok\w+|expir\w+|invalid|wrong|bad|chang\w+|rolled|regenerat\w+|old|new|replac\w+|mistyp\w+|typo|delet\w+|disabled|swap\w+|cycled|empty|lapsed|reset|reject\w+|refus\w+|leaked|missing|no valid|dead|stale|suspended|deactivated|stopped working|ran out', '{api_key}']
  - [7, '401s?|unauthori[sz]ed|(authentication|auth) (errors?|fail\w*)', '{claims_success}|swallow\w*|ignor\w+|caught']
  - [5, '{claims_success}', 'nothing|nobody|no one|none|zero|not (one|a single|any)|no \w+ ~ (arriv|sent|went|gone|exist|reach|receiv|deliver|got|had|been)\w*|never (arriv|sen[dt]|go|went|leave)\w*']
  - [3, '{api_key}', '{claims_success}']
  - [-7, 'signing|(webhook|endpoint) secret|web ?hooks?|jwts?|sessions?|429|rate limit\w*|idempotency|licen[sc]e keys?|signed with|public key']
