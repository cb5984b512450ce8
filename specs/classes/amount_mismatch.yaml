title: The amount charged is not the app's own total
invariant: >-
  The provider asks for the total that the app states for the order.
symptom: >-
  The basket says 9.45, and the payment page asks for 945.
cause: >-
  An amount is converted to minor units twice or not at all, or a part of the total is left out.
fix: >-
  Compute the total once, in minor units, and send that.
cues:
  - [12, '(hundred|100|ten|10) ?(times|x)|100x|hundredth|(cents|pence) (instead|as|rather)|(dollars|pounds|euros) (instead|as|rather)', 'charg\w+|asks?|amount|total|price|pay\w*|bill\w*|much']
  - [10, '(basket|cart|page|site|order|total|app|summary|quote) ~ (says?|shows?|is|was|displays?)', 'but|while|yet|whereas', '(charg\w+|asks?|takes?|took|bill\w+|collect\w+) ~ (\d+|more|less|different|another|only)', '!{twice}|{quota}|{listing_of_many}']
