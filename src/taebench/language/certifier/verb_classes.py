"""Facts about English verbs that neither word order nor a dependency parse gives."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# When these verbs have no object, their subject undergoes the event. They are verbs of change of state,
# appearance and inert motion.
UNACCUSATIVE = _words("""
    accelerate accumulate age alter appear arise arrive awaken bend blacken bloom blossom blur boil bounce
    break brighten broaden burn burst capsize change char chill clog close collapse condense contract cool
    corrode crack crash crease crumble crumple crush darken decay decline decompose decrease deepen deflate
    defrost deteriorate die dim diminish disappear disintegrate dissolve double drain drift drop dry emerge
    empty enlarge erode erupt evaporate exist expand expire explode fade fall ferment fill flatten float
    flood fold fracture fray freeze glide grow halve happen harden heal heat ignite improve increase inflate
    intensify lengthen lighten loosen melt move multiply narrow occur open overturn perish pop redden rip
    ripen rise roll rot rotate rust scatter scorch sharpen shatter shorten shrink shrivel shut sink slide
    slow smash snap soften solidify spill spin splinter split spread sprout stiffen straighten strengthen
    stretch swell swing tear thaw thicken tighten tilt topple triple tumble unfold vanish warm weaken whiten
    widen wilt wither worsen wrinkle
""")

# These verbs take a recipient or a beneficiary as a first object: "gave the cat a bone".
DITRANSITIVE = _words("""
    advance afford allocate allot allow ask assign award bake bequeath bet bill book bounce bring build buy
    cable cause cede charge chuck concede cook cost cut deal deny do draw drop e-mail earn email envy extend
    fax feed fetch find fine fix flick fling flip float forgive forward get give grant guarantee hand hurl
    issue knit lease leave lend loan lob mail make offer order owe paint pass pay pitch play post pour
    prepare promise quote read refund refuse rent repay reserve return roll save sell send serve set ship
    show sing slide slip smuggle sneak spare take teach tell text throw tip toss trade will win wire wish
    write
""")

# Each entry is a base, a past and a participle. The regular forms stay valid, since many verbs have both.
IRREGULAR = tuple(
    tuple(entry.split("/"))
    for entry in """
    arise/arose/arisen awake/awoke/awoken bear/bore/borne bear/bore/born beat/beat/beaten
    beat/beat/beat
    become/became/become begin/began/begun bend/bent/bent bet/bet/bet bid/bid/bid bind/bound/bound
    bite/bit/bitten bleed/bled/bled blow/blew/blown break/broke/broken breed/bred/bred bring/brought/brought
    broadcast/broadcast/broadcast build/built/built burn/burnt/burnt burst/burst/burst buy/bought/bought
    cast/cast/cast catch/caught/caught choose/chose/chosen cling/clung/clung come/came/come cost/cost/cost
    creep/crept/crept cut/cut/cut deal/dealt/dealt dig/dug/dug do/did/done draw/drew/drawn
    dream/dreamt/dreamt drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed/fed
    feel/felt/felt fight/fought/fought find/found/found fit/fit/fit flee/fled/fled fling/flung/flung
    fly/flew/flown forbid/forbade/forbidden forget/forgot/forgotten forgive/forgave/forgiven
    freeze/froze/frozen get/got/got get/got/gotten give/gave/given go/went/gone grow/grew/grown
    hang/hung/hung have/had/had hear/heard/heard hide/hid/hidden hit/hit/hit hold/held/held hurt/hurt/hurt
    keep/kept/kept kneel/knelt/knelt know/knew/known lay/laid/laid lead/led/led leap/leapt/leapt
    learn/learnt/learnt leave/left/left lend/lent/lent let/let/let lie/lay/lain light/lit/lit lose/lost/lost
    make/made/made mean/meant/meant meet/met/met mislead/misled/misled mistake/mistook/mistaken
    overcome/overcame/overcome overhear/overheard/overheard overtake/overtook/overtaken pay/paid/paid
    prove/proved/proven put/put/put quit/quit/quit read/read/read rebuild/rebuilt/rebuilt ride/rode/ridden
    ring/rang/rung rise/rose/risen run/ran/run say/said/said see/saw/seen seek/sought/sought sell/sold/sold
    send/sent/sent set/set/set shake/shook/shaken shed/shed/shed shine/shone/shone shoot/shot/shot
    show/showed/shown shrink/shrank/shrunk shut/shut/shut sing/sang/sung sink/sank/sunk sit/sat/sat
    slay/slew/slain sleep/slept/slept slide/slid/slid sneak/snuck/snuck speak/spoke/spoken speed/sped/sped
    spend/spent/spent spill/spilt/spilt spin/spun/spun spit/spat/spat split/split/split spread/spread/spread
    spring/sprang/sprung stand/stood/stood steal/stole/stolen stick/stuck/stuck sting/stung/stung
    stink/stank/stunk strike/struck/struck swear/swore/sworn sweep/swept/swept swim/swam/swum
    swing/swung/swung take/took/taken teach/taught/taught tear/tore/torn tell/told/told
    think/thought/thought throw/threw/thrown understand/understood/understood undertake/undertook/undertaken
    upset/upset/upset wake/woke/woken wear/wore/worn weave/wove/woven weep/wept/wept win/won/won
    withdraw/withdrew/withdrawn write/wrote/written
    """.split()  # noqa: SIM905
)
