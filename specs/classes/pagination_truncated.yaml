title: Only the first page is read
invariant: >-
  Items on the last page of a provider's list count as those on the first do.
symptom: >-
  Totals are far below the provider's dashboard, and older records never appear.
cause: >-
  The code reads one page of a list and ignores `has_more`.
fix: >-
  Follow the cursor to the end, or use the SDK's auto-pagination.
cues:
  - [10, 'paginat\w+|paging|has.more|(first|next|second|one|single) page|page size|cursor|starting.after']
  - [8, '(only|just|stops? at|stuck at|capped at|caps? at|exactly|at most|more than|beyond|past|over|tops? out at|after) (\w+ ){0,4}(10|ten|20|twenty|25|30|thirty|50|fifty|100|hundred|200)\b']
  - [6, 'import\w*|sync\w*|export\w*|reports?|totals?|revenue|lists?|history|backfill\w*|reconcil\w+|statements?|csv|counts?', 'older|oldest|missing|misses|below|lower|less than|fewer|too low|short|incomplete|truncat\w+|cut off|only (\w+ ){0,2}(recent|latest|newest|some|part|first)|fraction|undercount\w*|leaves out']
  - [4, '(older|oldest|earlier|long.time|early) \w+', 'never|missing|n''t|not']
  - [6, '(stuck|stopped|frozen|flat|plateau\w*|same|never (goes|grows))', '(passed|past|over|more than|hit|reached|beyond) (a |one )?(10|ten|100|hundred)']
  - [-5, '429|rate.?limit\w*|seats?|{webhook}']
