title: A new address never reaches the provider
invariant: >-
  When a paying customer changes their email address in the app, the payment provider has the new one.
symptom: >-
  The account page shows the new address, and receipts and invoices still go to the old one.
cause: >-
  The provider's customer is given the address once, when it is made, and the app later updates only its own record.
fix: >-
  Update the provider's customer too, after the app's own checks and before its own write.
cues:
  - [10, '(chang|updat|edit|correct|switch)\w* ~ (e ?mail|address)|new (e ?mail|address)', '(old|previous|former|original) (\w+ )?(e ?mail|address|one|inbox)', 'receipts?|invoices?|billing|stripe|paddle']
