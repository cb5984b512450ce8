title: A declined card is treated as paid
invariant: >-
  A card that is declined, or still needs its owner's approval, buys nothing; a good card still does.
symptom: >-
  People get the goods while the provider shows their payment as failed or incomplete.
cause: >-
  The code takes any answer from the provider, or any status but a few, for success.
fix: >-
  Fulfil only when the status is `succeeded`, and treat every other one as unpaid.
cues:
  - [8, 'declin\w+|insufficient funds|3.?d.?s(ecure)?|requires.(action|payment)|sca\b|authentication required|402|cards? (\w+ ){0,3}(fail\w*|reject\w+|refus\w+|bounc\w+)|(bad|expired|stolen|empty|maxed.out) cards?']
  - [6, '(payments?|charges?) (\w+ ){0,3}(failed|fails|incomplete|unsuccessful|(n''t|not|never) (go|went|gone) through)|failed (payments?|charges?)|as (failed|incomplete)|incomplete', '{access}']
  - [3, 'without (ever )?paying|never (paid|charged|got the money|receiv\w+ the money)|for free|no money']
  - [-4, 'bank (debit|transfer|payment)s?|direct debits?|ach|sepa|bacs|boleto|oxxo|konbini|sofort|(delayed|async\w*|slow) payments?|payment.status|debit|by bank|bank account']
  - [-4, 'renewals?']
