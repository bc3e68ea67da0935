"""The benchmark's words. Every noun can do or undergo every verb, and every form is regular."""

from taebench.language.wide_nouns import ADDED_NOUNS, RESERVED_NOUNS

_NOUNS = """
    actor actress admiral ambassador analyst angel ant ape apprentice archer architect artist assistant
    astronaut astronomer athlete attorney aunt author baby badger baker bandit banker barber baron
    bartender bear beaver bee beetle biologist bird bishop blacksmith boxer boy bride broker brother
    builder bull butcher butler butterfly cadet camel captain carpenter champion chancellor chef chemist
    chicken citizen clerk client clown coach cobra colleague collector colonel comedian commander
    composer conductor consultant courier cousin cow cowboy crab critic crocodile crow curator customer
    cyclist dancer daughter dealer defender dentist deputy designer detective dinosaur diplomat director
    diver doctor dolphin donkey dragon driver drummer duchess duck duke eagle economist editor elephant
    emperor employee engineer explorer falcon farmer father fighter founder fox friend frog gardener
    ghost giant girl goat goddess golfer gorilla governor grandfather grandmother guest guitarist hare
    hawk hen heron historian horse hunter husband inspector instructor inventor investor jaguar
    journalist judge kangaroo king kitten knight lady lamb landlord lawyer leader lecturer leopard
    librarian lieutenant lion lizard magician maid manager mathematician mayor mechanic merchant
    messenger miner minister missionary monk monkey moth mother musician narrator neighbor nephew niece
    novelist nun nurse officer operator orphan otter owl owner painter panda panther parrot partner
    passenger pastor peasant penguin philosopher photographer physician physicist pianist pig pigeon
    pilgrim pilot pirate player poet politician pony porter preacher president priest prince princess
    prisoner producer professor prophet publisher pupil puppy queen rabbi rabbit ranger rat raven rebel
    referee refugee reporter researcher rider robot runner sailor scholar scientist scout sculptor
    secretary senator sergeant servant shark shepherd sheriff singer sister snail snake soldier sparrow
    spider sponsor spy squirrel stranger student surgeon surveyor swan swimmer tailor teacher technician
    teenager tenant tiger toad tourist trader trainer translator traveler turtle tutor uncle veteran
    violinist visitor volunteer waiter waitress warden warrior wasp weaver whale widow witch witness
    wizard worker worm wrestler writer
"""
_VERBS = """
    admire answer attack avoid blame carry chase follow frighten greet help ignore invite kick praise
    protect push question rescue thank trust visit warn watch
"""

FAMILY_NOUNS = tuple(_NOUNS.split())
# The content factor turns one of these into the other. They belong to no noun family.
CONTENT_NOUNS = ("cat", "dog")
# The commonest nouns. The certifier trusts these over the tagger.
CORE_NOUNS = FAMILY_NOUNS + CONTENT_NOUNS
NOUNS = CORE_NOUNS + ADDED_NOUNS + RESERVED_NOUNS
# The fitting items for order are also drawn with only this many of the nouns.
FEWER_NOUNS = (90, 300)
VERBS = tuple(_VERBS.split())
LEAD_INS = ("in fact", "of course", "by the way", "apparently")


def _ends_in_consonant_y(lemma: str) -> bool:
    return lemma.endswith("y") and lemma[-2:-1] not in "aeiou"


def with_s(lemma: str) -> str:
    """Return a noun's plural, or a verb's third person singular."""
    if _ends_in_consonant_y(lemma):
        return lemma[:-1] + "ies"
    return lemma + ("es" if lemma.endswith(("s", "x", "ch", "sh")) else "s")


def with_ed(lemma: str) -> str:
    """Return a verb's past tense, which is also its participle."""
    if _ends_in_consonant_y(lemma):
        return lemma[:-1] + "ied"
    return lemma + ("d" if lemma.endswith("e") else "ed")
