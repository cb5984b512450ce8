title: The app doesn't start
invariant: >-
  The app starts, and answers.
symptom: >-
  The server crashes on start-up, before it takes any request.
cause: >-
  Code that runs at import reads a setting, a name or a module that isn't there.
fix: >-
  Define what is read at start-up, or read it only where it is used.
cues:
  - [12, '(on|at|during) (start ?up|boot|launch|import|start)|(not|never|fails? to|refuses? to) (start|boot|come up)(?! (a|the|their|her|his)\b)|crash ?loop\w*', 'app|api|server|service|backend|process|container|it']
