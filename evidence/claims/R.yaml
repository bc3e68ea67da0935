version: 1
study: R
title: Figures that the manuscript cites from other work (R1–R4)
definition: >-
  These are other people's findings. No study of ours measures them.
command: none
shared:
  claim: &claim
    section: "References"
    listed_as: external
    rests_on: {substrate: SONAR}
    scope: >-
      Cited from other work, and neither run nor judged here.

claims:
  - <<: *claim
    id: R1.dimension
    section: "2.1"
    statement: R1 (Duquenne et al.) is the source of SONAR, whose vectors have 1024 dimensions.
    reported: {substrate: SONAR, value: 1024, digits: 0}
    mentions: ["SONAR {} d"]
  - <<: *claim
    id: R2.role-networks
    section: "6"
    statement: R2 (Soulos et al.) approximates learned vectors by compositional ones. No figure is cited.
    reported: {substrate: other models}
  - <<: *claim
    id: R3.token-edits
    section: "6"
    statement: R3 (antonghawthorne and Nellessen) replaces tokens by position in SONAR. No figure is cited.
    reported: {substrate: SONAR}
  - <<: *claim
    id: R4.code-validity
    statement: In R4 (Nellessen and antonghawthorne), a probe reads whether code is valid at 0.96.
    reported: {substrate: SONAR, value: 0.96}
    mentions: ["code validity {}"]
  - <<: *claim
    id: R4.grammaticality
    statement: In R4, a probe reads grammaticality across languages at 0.93.
    reported: {substrate: SONAR, value: 0.93}
    mentions: ["grammaticality {}"]
  - <<: *claim
    id: R4.addition
    statement: In R4, a probe reads whether a sum is right at 0.76.
    reported: {substrate: SONAR, value: 0.76}
    mentions: ["addition {}"]
  - <<: *claim
    id: R4.at-chance
    statement: In R4, probes for multiplication and chess stay at chance.
    reported: {substrate: SONAR}
