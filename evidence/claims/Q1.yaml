version: 1
study: Q1
title: Open question of §5.1, whether the order operator is an involution that acts noun by noun
definition: >-
  With f(z) = z + Wz + b, the return share is how much of the first step a second step takes back: 1 for an
  involution, 0 for a projection, and −1 for a step that is simply repeated. A noun's plane is spanned by
  its agent and patient vectors in an additive fit. If W factorises over nouns, it moves a noun's agent
  vector within that plane, and not within another noun's. The operator's length is fitted on validation
  pairs. The true swap of a slot code has both at 1, and a linear map reaches that if the two slots do not
  overlap in z. On slot-sum they do, so read the other substrates against its measured values.
command: make repro PROFILE=standard
claims: []
