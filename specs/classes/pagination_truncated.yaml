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
  - [6, '({provider}) ~ \d{3,}', 'our ~ ({page_size})']
  - [5, '(only|just) ~ (last few|newest|latest|recent)|first batch|long time ago']
  - [10, 'paginat\w+|paging|has more(?! \w+ than)(?= (,|flag|field|is|$))|(first|next|second|one|single) page|page (size|two|2)|cursor|starting after']
  - [8, '(only|just|stops?|stopped|stuck|frozen|capped|caps?|exactly|at most|more than|beyond|past|passed|over|tops? out|maxe[sd] out|ends?|cuts? off|after|first|latest|newest|last|lists?|shows?|always) ~ ({page_size})(?! (seconds?|minutes?|hours?|days?|dollars?|percent|characters|mb|times|seats?|ms))|({page_size}) (most recent|newest|latest)']
  - [6, '{listing}', 'older|oldest|earl(y|ier|iest)|further back|missing|misses|below|lower|less than|fewer|too (low|small)|short|incomplete|truncat\w+|cut off|only ~ (recent|latest|newest|some|part)|fraction|under ?(count|report|stat)\w*|(leaves?|left) out|omits?|skips?']
  - [5, '(older|oldest|earlier|earliest|long (time|standing)|early) \w+', 'never|missing|not|left out|skipped']
  - [5, 'only ~ (most recent|latest|newest|recent)']
  - [3, '{listing}|mrr', '(when|while) we were small\w*|(as|since) we (grew|have grown)|(many|lots of) (invoices|customers|subscri\w+|payments|orders)']
  - [-7, '429|rate limit\w*|seats?|web ?hooks?|duplicates?|too many requests']
  - [-3, '{crowd}', '{mail}', '{claims_success}']
