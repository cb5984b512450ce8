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
  - [8, 'declin\w+|insufficient funds|not enough (money|funds)|3 ?d ?s(ecure)?|requires (action|payment)|sca|authentication required|402|cards? ~ (fail\w*|reject\w+|refus\w+|bounc\w+|blocked|denied|turned down|not (work|go through)|no (money|funds))|(bad|expired|stolen|empty|maxed out|blocked|frozen|invalid|dead|cancelled) (\w+ )?cards?|0002|9995']
  - [7, '(payments?|charges?|transactions?) ~ (as )?(failed|fails|incomplete|unsuccessful|(not|never) (go|went|gone) through|(not|never) succeed\w*|refused|rejected|blocked|denied)|(failed|unsuccessful|rejected|refused|incomplete) (payments?|charges?|transactions?)', '{granted}']
  - [8, 'bank ~ (refus\w+|reject\w+|block\w+|denie[sd]|said no|says no|turn\w+ ~ down)|(refused|rejected|blocked) by (the|their) bank']
  - [8, 'cards?|bank|payments?', '(extra|additional|bank|needs?|requires?) (\w+ )?(authenticat\w+|verification|approval)|bank ~ (confirmation|verification|approval|challenge|prompt)|approv\w+ ~ bank\w*']
  - [5, 'whether ~ (payment|charge|card)', 'succe\w+|work\w+|through']
  - [2, '{free}']
  - [-6, '{delayed_payment}']
  - [-5, 'renewals?|{double_charge}|signature|web ?hooks? ~ fail\w*']
