title: A late webhook overwrites newer state
invariant: >-
  Whatever order an object's events arrive in, the app ends in the state that the latest one describes.
symptom: >-
  A cancelled subscription turns active again, or a paying customer is stuck on an older state.
cause: >-
  Providers don't promise order, and the handler writes whatever arrived last.
fix: >-
  Keep the time of the last event applied and skip older ones, or read the object's current state from the
  provider.
cues:
  - [8, 'out.of.(order|sequence)|wrong order|reorder\w*|revers\w+ order|in reverse|(older|old|stale|late|delayed|earlier|outdated) (\w+[ .]){0,2}(events?|webhooks?|updates?|notifications?|callbacks?|status)|arriv\w+ (\w+ )?(late|after|before|first)|ordering']
  - [6, 'cancel\w*|deleted|removed|churned|downgraded|closed|expired', '(back|again|reactivat\w+|resurrect\w*|reappear\w*|revived?|re-?enabled|restored|returns? to|reopen\w*)']
  - [6, '(flips?|flipp\w+|revert\w*|goes|went|going|jumps?|switch\w*|falls?|roll\w*|chang\w+|moves?) back(wards?)?|revert\w* to|regress\w* to|overwrit\w+ (\w+ ){0,3}(old\w*|stale|previous)|(old|previous) (email|name|plan|status|address) (\w+ )?(comes|is) back']
  - [3, 'status|plan|state|seats?', 'mismatch\w*|differs?|disagree\w*|(n''t|not) match|out of sync|stale|wrong|stuck']
  - [3, 'cancel\w*', 'still|keeps?|remains?', 'sometimes|a few|some|occasional\w*']
  - [4, 'quick\w*|rapid\w*|in a row|succession|right after', 'chang\w+|upgrad\w+|cancel\w*|edit\w*|updat\w+']
