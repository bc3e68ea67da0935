"""R1: can the method tell which nouns and which verb a vector holds?"""

from taebench.language.propositions import CONTENT_TOPICS
from taebench.protocol.tasks.reading import reading_task

TASK = reading_task("R1", "content", CONTENT_TOPICS, position=1, turn=2)
