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
  - [12, 'fail\w+|declin\w+', '(then|later|since|afterwards|eventually) (\w+ ){0,2}(paid|succeeded|went through)', '(still|stuck|stays?|remains?) ~ (overdue|past due|locked|suspended|unpaid|failed)']
  - [4, 'cancel\w*', '(a few|some|occasionally|sometimes)', 'marked active|shown as active|as active']
  - [6, '(old|older|previous|earlier) (one|value|name|address|plan) again|undo\w+ ~ (newer|change)|stale data']
  - [10, 'out of (order|sequence)|wrong (order|sequence)|reorder\w*|revers\w+ order|in reverse|(not|never) ~ in (order|sequence)', '{webhook}|arriv\w+|status\w*|updates?|come|came|land\w*']
  - [9, '(older|old|stale|late|delayed|earlier|outdated|previous|slow) (\w+ ){0,2}(events?|webhooks?|updates?|notifications?|callbacks?|status)|({webhook}|updates?) ~ (arriv\w+|comes?|came|lands?|landed|turn\w* up) (\w+ )?(late|after\w*|before|first|last)|stale one']
  - [8, '{ended}|downgraded|closed|expired', 'back (on|to|in|as|from)|(come|comes|came|coming) back|(active|running|live|open|subscribed|listed|pro|premium|paying) (\w+ )?again|reactivat\w+|resurrect\w*|reappear\w*|reviv\w+|re ?enabled|reinstat\w+|restored|returns? to|reopen\w*|zombie']
  - [7, '(flip|revert|go|goes|went|going|jump|switch|fall|fell|roll|chang|move|slip|drop|turn|snap)\w* ~ back(wards?)? ?(to|into|from|,|$)|backwards|revert\w*|regress\w* to|overwr\w+ ~ (old\w*|stale|previous|new\w*)', 'status\w*|state|plan|delivered|sent|paid|active|pending|subscription|profile|e ?mail|name|tier|queued|trial\w*']
  - [7, '(end\w*|left|stuck|keep\w*|kept|shows?|wins?|have|has) ~ (previous|earlier|older|old|first|former) (one|plan|name|e ?mail|address|status|tier|value|change|version)|before (their|the|her|his) (last|latest) (change|update|edit)|instead of the (latest|newest|last)']
  - [7, '(queued|sent|sending|pending|incomplete|processing|open|trialing) (\w+ )?(after|although|even though|though) ~ (delivered|paid|active|completed|closed)']
  - [3, 'status|plan|state', 'mismatch\w*|differs?|disagree\w*|not match|out of sync|stale|wrong|stuck']
  - [3, 'cancel\w*', 'still|keeps?|remains?', 'sometimes|a few|some|occasional\w*']
  - [7, 'quick\w*|rapid\w*|in a row|succession|(right|straight|just|immediately|shortly|soon) after|(moments?|seconds?|minute) later|within (a |a few )?(seconds|minute)|then immediately', 'chang\w+|upgrad\w+|cancel\w*|edit\w*|updat\w+|switch\w*|resubscrib\w+']
