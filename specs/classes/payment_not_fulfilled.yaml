title: A payment gives nothing
invariant: >-
  A customer who has paid has what they paid for.
symptom: >-
  The provider shows the payment and the webhook as delivered, and the customer has nothing.
cause: >-
  The handler looks for the customer, the product or the subscription in a place where the event doesn't have
  it, or skips this kind of payment.
fix: >-
  Follow the real event to the record that it is about, and fulfil on every way of paying.
cues:
  - [6, '{payment}', 'never (\w+ )?(gets?|got|receiv\w+|activat\w+|unlock\w*|credit\w*|upgrad\w+|show\w*|appear\w*)|(gets?|got) nothing|(still|stays?|remains?|stuck) (on |at |as )?(the )?(zero|0|free|pending|locked|empty|unpaid|inactive)|not (activated|unlocked|credited|upgraded|updated|added)', '!{outage_of_another}|40[013]s?|{forged}|{ended}|declin\w+|{crash}']
  - [4, 'works? (for|with|when)|only (for|when|those)|coupon|promo\w*|skip\w*|guest|yearly|renewals?', '{payment}', '{never}']
topics:
  cleared debit: 'bank|debit|\bach\b|sepa|bacs|boleto|oxxo|delayed|async|clears?\b|settle'
  renewal: 'renew|second month|next month|every month|monthly'
  second: 'second (purchase|order|payment|time)|repeat (purchase|order|customer)|buy\w* again'
  period end: '(end|expiry|expiration|renewal|billing)\W+date|current_period_end'
