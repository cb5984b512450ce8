title: A new address or card never reaches the provider
invariant: >-
  When a customer changes their email address or card in the app, the provider that bills them or signs them in uses
  the new one.
symptom: >-
  The account page shows the new address or card, and receipts or charges still go to the old one.
cause: >-
  The provider's customer is given the address once, when it is made, and the app later updates only its own record.
  A subscription has a card of its own, which wins over the customer's.
fix: >-
  Update the provider's customer too, after the app's own checks, and give each live subscription the new card.
cues:
  - [10, '(chang|updat|edit|correct|switch)\w* ~ (e ?mail|address)|new (e ?mail|address)', '(old|previous|former|original) (\w+ )?(e ?mail|address|one|inbox)', 'receipts?|invoices?|billing|stripe|paddle']
  - [10, '(chang|updat|replac|add|sav)\w* ~ (card|payment method)|new card', '(old|previous|former|original|expired) (card|one)', 'charg\w+|billed|taken']
topics:
  card: '\bcards?\b|payment method'
