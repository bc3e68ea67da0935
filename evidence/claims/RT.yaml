version: 1
study: RT
title: Round trips, which show whether a substrate is fit to be studied
definition: >-
  No method runs. On unseen nouns, the study counts the target sentences whose decode the certifier accepts,
  and the items whose source and target both come back. It also counts the templated sentences that come back
  with their proposition and the natural ones that come back word for word, and measures the rank of z. A
  planner is measured by its own vectors, so it has only its coverage and its rank.
command: make repro PROFILE=reference
claims: []
