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
  - [8, 'rotat\w+|revok\w+|expir\w+|invalid|wrong|bad|chang\w+|rolled|regenerat\w+|old|new|replac\w+|mistyp\w+|delet\w+', '(api|secret|auth|stripe|resend|twilio|github|paddle|access|surge|agentmail) (\w+ )?(keys?|tokens?)|credentials?|the key|our key']
  - [5, '401s?|unauthori[sz]ed|authentication (error|fail\w*)', 'says?|shows?|reports?|still|yet|but|swallow\w*|silent\w*|success\w*']
  - [5, '(says?|said|shows?|show(ed|ing)|reports?|reported|marks?|marked|claims?|tells?|told|logs?|returns?|thinks) (\w+ |[''\"]){0,6}(sent|success\w*|ok|done|delivered)', 'nothing|nobody|no one|none|never|no \w+']
  - [3, 'silent\w*|swallow\w*']
  - [-5, 'signing|webhook secret|web ?hooks?|jwts?|session|429|rate.?limit\w*']
