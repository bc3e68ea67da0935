version: 1
study: Q2
title: Open question of §5.3, whether a remainder carries over to a matched sentence
definition: >-
  The remainder is E(x) minus a sum of one fitted vector for each slot. An unseen sentence gets the
  remainder of one fitting sentence that shares two of its slots, scaled by a weight from validation data.
  We measure how much of its own remainder that explains, and whether adding it to the sum changes the
  decode. The control takes another item's donor. On the interaction code the remainder belongs to the agent
  and the verb; on slot-sum it is noise.
command: make repro PROFILE=standard
claims: []
