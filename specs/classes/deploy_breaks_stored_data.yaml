title: The new code fails on what the old code stored
invariant: >-
  The new code starts on the old code's data, and a customer from before the deploy is served as a new one is.
symptom: >-
  After the deploy everyone who subscribed earlier is on the free plan, or the app doesn't start.
cause: >-
  A new column has no backfill or no migration, or a new unique index meets rows that the bug doubled.
fix: >-
  Migrate the existing rows in the same change, and remove duplicates before adding a constraint.
cues:
  - [9, 'backfill\w*|(after|since) (the|a|our|that) (\w+ )?migration', 'existing|old|earlier|before|every\w*']
