title: A 429 leaves work half done
invariant: >-
  When the provider answers 429, the work completes, or nothing is claimed and nothing is left half done.
symptom: >-
  In a big batch only the first few go out, yet the app says that all did.
cause: >-
  The code ignores the 429, or retries before `Retry-After` has passed and gives up.
fix: >-
  Wait for `Retry-After` and try again; if that fails, report what was not done.
cues:
  - [10, '429s?|rate.?limit\w*|too many requests|throttl\w+|retry.after|per second']
  - [7, 'bulk|batch\w*|blasts?|bursts?|broadcasts?|campaigns?|mass|(big|large|long) (\w+ )?(list|send|mailing|class|group|team)s?|(lots?|many|hundreds|dozens) (of )?\w+ at once|every(one|body)|all (\w+ )?(subscribers|members|customers|guests)|whole list', 'only|some|half|part\w*|miss\w+|skip\w*|never|stops?|dies|fail\w*|rest', '{mail}|refund\w*|charg\w+|invoic\w+|send\w*|sent']
  - [5, 'busy|peak|rush|spikes?|surges?|black friday|launch|heavy (load|traffic)|high (load|traffic|volume)|sale', '{never}|fail\w*|errors?|half']
  - [-4, '{twice}']
