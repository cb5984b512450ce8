title: Events from before the deploy are handled again
invariant: >-
  An event that the old code had handled adds nothing when it comes again after the deploy.
symptom: >-
  Just after a release, retried events credit people a second time.
cause: >-
  The new code remembers events under another key, or in another place, than the old code did.
fix: >-
  Keep honouring the old records, or migrate them.
cues:
  - [7, '(from|handled|processed) before the (deploy|release)', '{twice}|again']
