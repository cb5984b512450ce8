title: An update wipes what it was not about
invariant: >-
  A change to a customer's profile leaves the rest of what they have set or bought.
symptom: >-
  After someone edits their name or a setting, their role, plan or onboarding is back at its default.
cause: >-
  The whole record or metadata object is written anew, from the few fields that the update has.
fix: >-
  Write only the fields that changed, or merge them into what is stored.
cues:
  - [10, 'wip(e[sd]?|ing)|eras\w+|overwrit\w+|clobber\w*|resets?|revert\w*|replac\w+|back to ~ (default|onboarding|zero|free|start|blank|empty)|(is|are|was|were) (gone|lost|cleared)|los(es?|t)', '(sav|edit|updat|chang|sync)\w* ~ (profile|name|e ?mail|settings?|preferences?|metadata|avatar|photo|picture|time ?zone|language|details)|user updated|(profile|account|details|name|metadata) ~ (chang|updat|sync|edit)\w*', '!late|stale|order|older|{outage_of_another}']
topics:
  second organization: '(join|add|invit|belong|member|creat)\w* (\S+ ){0,3}(second|another|two|several|multiple|more than one)\b'
