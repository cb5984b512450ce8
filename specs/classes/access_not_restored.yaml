title: A customer who is paid up again stays locked out
invariant: >-
  A customer whose period is paid for has what it gives, whatever came before.
symptom: >-
  A renewal failed and was then paid, or someone subscribed again, and they are still locked out.
  Or cancelling takes away the time that is already paid for.
cause: >-
  Bad news sets a flag that no later event clears, or the second subscription meets the first one's record.
fix: >-
  Set the standing from the subscription as it is now, on every event about it.
cues:
  - [11, 're ?subscrib\w+|resum\w+|unpaus\w+|re ?activat\w+|re ?join\w*|(subscrib\w+|signed up|joined) again|(came|come|comes|coming) back|returning|updat\w+ (her|his|their|the|my|a) (card|payment)|new card|(retry|invoice|payment) ~ (succeed\w*|went through|got paid|was paid|paid)', '{locked_out}|still|never|stays?|stuck', '!twice|double|{outage_of_another}']
  - [4, 'fail\w+|past due|cancel\w+|paus\w+|lapsed', 'then|later|after\w*|again', '{locked_out}']
  - [7, 'cancel\w* ~ period|end of (the|their) (period|month)', '{locked_out}', 'immediately|at once|straight away|right away|early']
topics:
  grace: '^(?=.*(declin|fail|past.due|bounc))(?=.*(renew|past.due))(?=.*(\bgrace\b|(still|while \w+( \w+)?) retr|until \w+ gives up|straight away|immediately|at once|instantly|(single|first|one) (\w+ )?(fail|declin)))(?!.*\b(paid|went through|succeeded)\b.*\bstill\b)'
  won dispute: '^(?=.*\b(won|wins?|revers\w+|reinstat\w+)\b).*(disput|charge.?back)'
  rejected refund: '^(?=.*\b(reject|declin|denied|turned down|pending|never approved)).*refund'
  retired price: '(old|retired|legacy|archived|previous|grandfather\w*|unknown) (\w+ )?price|prices? (up|rise|increase)'
