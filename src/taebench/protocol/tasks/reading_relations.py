"""R2: can the method tell who did what to whom, and the sentence's grammatical values?"""

from taebench.language.propositions import RELATION_TOPICS, WORDING_TOPICS
from taebench.protocol.tasks.reading import reading_task

TASK = reading_task("R2", "relations", RELATION_TOPICS + WORDING_TOPICS, position=2, turn=3)
