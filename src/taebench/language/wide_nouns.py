"""The nouns beyond the core ones. Each names a person, an animal or a being, and has a regular plural.

Noun families are dealt from these lists by hash, so any change to them moves nouns between data roles.
"""

_ADDED = """
    aardvark abbess abolitionist absentee accompanist accomplice accountant accuser achiever acolyte
    acquaintance acrobat activist actuary adder addressee adjudicator administrator admirer adolescent adult
    adventurer adversary advertiser adviser advocate agent aggressor agitator agnostic agronomist aide
    albatross alien alligator ally alpaca amateur anaconda anarchist ancestor android angler animal animator
    announcer antagonist anteater anthropologist antiquarian aphid apologist apostle apothecary appellant
    applicant appointee appraiser arbiter arbitrator archangel archbishop archdeacon archduke archivist
    aristocrat arranger arsonist artisan ascetic aspirant assailant assassin assessor associate astrologer
    astrophysicist atheist attacker attendant attendee auctioneer auditor auntie autocrat avenger aviator
    babysitter bachelor backpacker bailiff ballerina bandleader banshee barbarian bard baritone barmaid
    baronet barracuda barrister basilisk bassist bat batter beagle bearer beast beautician beekeeper beggar
    beginner believer benefactor beneficiary bicyclist bidder bigot billionaire biochemist biographer
    blackbird blogger bloodhound bluebird boa boar boarder bobcat bodybuilder bodyguard bombardier bookkeeper
    bookmaker bookseller bookworm botanist bouncer bowler boyfriend brainiac brat brawler breadwinner breeder
    brewer bricklayer bridegroom bridesmaid brigadier broadcaster buccaneer buddy budgie buffoon bugler
    bulldog bullfighter bullfrog bullock bunny bureaucrat burglar busker buyer buzzard bystander caddie caliph
    caller campaigner camper canary candidate cannibal cantor captive captor cardinal caregiver caretaker
    carnivore carrier cartographer cartoonist cartwright carver caseworker cashier castaway catcher caterer
    caterpillar cavalier celebrant cellist censor centurion challenger chamberlain chameleon chap chaperone
    charlatan charmer chauffeur cheater cheerleader cheetah cherub chief chieftain chihuahua chimera chimp
    chinchilla chipmunk chiropractor choreographer chronicler chum cicada cinematographer civilian claimant
    clairvoyant classmate cleaner cleric climber clinician clothier coauthor cobbler cockerel cockroach coder
    collaborator collie collier colonist colorist colt columnist combatant commandant commentator commissioner
    commodore communicator communist commuter companion compatriot competitor complainant comrade concierge
    condor confederate confessor confidant conformist conjurer conscript conservationist conservator consort
    conspirator constable constituent consul consumer contender contestant contractor contributor controller
    conversationalist convict cook cooper coordinator coot copilot copperhead copywriter corgi cormorant
    cornerback coroner corporal correspondent corsair cosmonaut costumer cougar councillor countess courtier
    coward cowgirl coyote creator creature creditor cricket cricketer crier criminal criminologist critter
    crony crusader crustacean cub cuckoo culprit cultivator curlew custodian cutler cyborg cygnet cynic czar
    dachshund dad daddy dalmatian dame damsel dandy daredevil darling deacon deaconess dean debater debtor
    debutante decorator defector defendant deity delegate delinquent deliverer demagogue demigod democrat
    demon demonstrator dermatologist dervish descendant deserter despot detainee developer devil devotee
    dictator dietitian digger dilettante diner disciple discoverer dishwasher dispatcher dissenter dissident
    distiller distributor diva diviner docker doer donor dove dowager dragonfly dragoon drake dramatist draper
    dreamer dressmaker drifter drinker dropout drover druid dude dweller dyer earl earthworm echidna educator
    eel egret electrician elitist emigrant emissary employer empress emu enchantress endorser enemy enforcer
    engraver ensign entertainer enthusiast entomologist entrant entrepreneur environmentalist envoy
    epidemiologist equestrian escapee escapist essayist evaluator evangelist ewe examiner executioner
    executive executor exhibitor expatriate expert exporter exterminator extremist extrovert eyewitness
    fabricator facilitator fairy falconer fan fanatic farrier faun fawn federalist fellow felon feminist
    fencer ferret fiance fiancee fiddler fiend filly filmmaker finalist financier finch firefighter firefly
    fisher fitter fixer fledgling flier florist foal foe follower footballer forecaster foreigner forerunner
    forester forger foundling fowler freelancer friar fugitive fundraiser futurist gaffer gal gambler
    gamekeeper gander gangster gargoyle gatekeeper gatherer gawker gazelle gelding gendarme genealogist
    generalist geneticist genius gent geographer geologist gerbil ghostwriter ghoul giraffe girlfriend giver
    glazier gnat gnome gnu goalie goalkeeper goblin god godfather godmother godson goldfinch goldsmith golem
    gopher gorgon gourmet governess graduate grandad granddaughter grandma grandmaster grandpa grandparent
    grandson granny grantee grasshopper gravedigger greeter gremlin greyhound griffin grocer grouch groundhog
    grower guarantor guard guardian guerrilla guide gull gunner gunsmith guppy guru guy gymnast gynecologist
    hacker hairdresser hairstylist hamster handler handmaiden harpy harrier harvester hatter hawker headhunter
    headliner headmaster headmistress healer heavyweight heifer heir heiress helper herbalist herbivore herder
    heretic hermit heroine highlander hijacker hiker hippie hipster hitchhiker hitter hoarder hobbit hobbyist
    hobgoblin hog homemaker homeowner honeybee honoree hoodlum hornet horticulturist host hostage hostess
    hound houseguest housekeeper housemaid housemate humanist humanitarian humanoid hummingbird humorist
    huntress hurdler husky hustler hydra hyena hygienist hypnotist hypocrite idealist ideologue idler
    illusionist illustrator imam imp impala imperialist impersonator importer impostor impressionist incumbent
    individualist industrialist infant infielder informant informer inmate innkeeper innovator inquirer
    inquisitor insect insider insomniac instigator instrumentalist insurer interloper intern internist
    interpreter interrogator interviewee interviewer introvert invader investigator islander jackal jackrabbit
    jailer janitor jay jeweler jogger joiner joker juggler jumper jurist juror juvenile keeper kestrel
    keyboardist kid killer kingfisher kingmaker kingpin kitty laborer labrador lackey lad ladybug laird
    lamprey lancer landlady landowner landscaper lark lass laureate lawmaker learner leech legislator lemming
    lemur lender leprechaun lessee leviathan liar liberator libertarian licensee lifeguard lifesaver lifter
    lightweight linebacker linguist lioness liquidator listener litigant llama loafer lobbyist lobster
    locksmith lodger logger loner lookout loon lord lover loyalist luminary lyricist macaque macaw machinist
    madam madcap maggot magistrate magnate magpie maharaja maiden maker mallard mamba mammal mammoth manatee
    manipulator manufacturer marauder mare mariner marketer marquess marsupial martyr mascot mason masseur
    masseuse master mastermind mastiff mastodon matador matchmaker materialist matron maverick medalist
    mediator medic meerkat member mentor mercenary mermaid meteorologist microbiologist middleweight midge
    migrant militant miller milliner minimalist minion minnow minotaur minstrel miser misfit mistress mobster
    mockingbird model moderator modernist mole mollusk mom mommy monarchist moneymaker mongrel monster
    motorcyclist motorist mountaineer mourner mover mugger mule murderer musketeer muskrat mustang mutant mutt
    mystic namesake nanny narcissist narwhal nationalist naturalist necromancer negotiator neophyte nerd
    nestling neurologist neuroscientist neurosurgeon newbie newborn newcomer newlywed newscaster newsreader
    newt nightingale nihilist ninja nomad nominee nonconformist northerner notary novice nutritionist nymph
    objector observer obstetrician occupant oceanographer ocelot official ogre oncologist onlooker
    ophthalmologist opossum opponent opportunist oppressor optician optimist orangutan orator orca organist
    organizer originator oriole ornithologist orthodontist osprey ostrich outcast outfielder outlaw outsider
    overlord overseer packer pal paladin paleontologist panelist parakeet paralegal paramedic paratrooper
    parent pariah parishioner parliamentarian parson participant partisan partridge pathfinder pathologist
    patient patriot patron pauper pawnbroker payer paymaster peacekeeper peacemaker peacock pedestrian
    pediatrician pelican penitent percussionist perfectionist performer perpetrator personage pessimist
    petitioner phantom pharaoh pharmacist pheasant philanthropist photojournalist physiologist physiotherapist
    picker pickpocket piglet pioneer piper piranha pitcher pixie plaintiff planner planter playboy playmate
    playwright plebeian plotter plover plumber poacher podiatrist policyholder pollster poltergeist polyglot
    pontiff pooch poodle pope populist porcupine porpoise poser possum postmaster potter practitioner
    pragmatist prankster predator predecessor prefect presenter pretender priestess primate privateer proctor
    procurator prodigy progenitor programmer proletarian promoter propagandist proponent proprietor prosecutor
    prospector protagonist protester provider provocateur provost prowler psychiatrist psychoanalyst
    psychologist psychotherapist pterodactyl publican puffin puma pundit punk punter pup puppeteer purchaser
    purist puritan purser pursuer purveyor pushover python quarterback quartermaster questioner quitter
    raccoon racer radiologist raider rainmaker rajah rambler rancher rapper raptor rascal rationalist
    reactionary reader realist realtor reaper receptionist recipient recluse recruit rector redeemer redhead
    refiner reformer reformist regent registrar regulator relative renegade renter representative reptile
    republican requester rescuer reservist resident respondent responder retailer retainer retiree retriever
    reverend reviewer rhino rigger ringleader ringmaster rival roadrunner robber robin rocker rodent rogue
    roofer rook rookie roommate rooster rover rower ruffian ruler runaway saboteur sage saint salamander
    sandpiper sapper satirist satyr savant saver savior sawyer scamp scapegoat scavenger schemer schoolgirl
    schoolmaster schoolmate schoolteacher scorer scorpion scoundrel screenwriter scrivener seagull seahorse
    seal seamstress searcher seeker seer seller sender sentry separatist serf settler sexton shareholder
    sharpshooter shearer sheepdog sheikh shipbuilder shipper shoemaker shogun shooter shopkeeper shoplifter
    shopper shortstop shrew shrike sibling sidekick signatory signer silkworm sinner sitter skateboarder
    skater skeptic skier skipper skunk skylark slacker slayer sleeper sleuth sloth slowpoke slug slugger smith
    smoker smuggler sniper snitch snob snoop socialist socialite solicitor soloist sommelier son songbird
    songstress songwriter sophomore sorceress southerner southpaw sovereign spaniel speaker specialist
    spectator speculator speechwriter speller spender spinner spiritualist spoiler spotter spouse sprinter
    squatter squire staffer stag stakeholder stalker stallion stargazer starlet starling statistician steed
    stenographer stepbrother stepfather stepmother stepsister stepson steward stewardess stickler stingray
    stockbroker stockholder stooge stork storyteller stowaway strategist striker stylist subscriber successor
    sufferer suffragette suitor sultan superintendent supermodel superstar supplier supporter surrogate
    survivalist survivor suspect swami sweeper sweetheart swindler sympathizer tactician tadpole talker tanner
    tapir tarantula taskmaster taster taxidermist taxpayer teammate teaser technologist teen teller tenor tern
    terrapin terrier tester thatcher theologian theorist therapist thespian thinker thrower thrush thug
    tigress timekeeper tinker tipster toddler tomcat tormentor tortoise tot toucan tracker traditionalist
    trailblazer trainee traitor tramp trapper trespasser trickster triplet troll trooper troubadour
    troublemaker truant trucker trumpeter trustee tsar tuner turkey turncoat turnkey twin tycoon typist tyrant
    umpire underdog undergraduate undersecretary understudy undertaker underwriter unicorn unionist upstart
    urchin user usher usurper utopian vagabond valedictorian valet vampire vandal vassal vegan vegetarian
    vendor veterinarian vicar viceroy victim victor viewer vigilante villager villain viper viscount visionary
    vixen vizier vocalist vole voyager vulture waif walker wallaby wallflower walrus wanderer wannabe warbler
    warder warlock warlord warmonger warthog watchdog watcher watchmaker wayfarer weakling weasel webmaster
    welder westerner whaler wheelwright whippet whisperer whistleblower widower wildcat winemaker winger
    winner wolverine wombat woodchuck woodpecker workaholic workhorse worshipper wraith wrangler wrecker wren
    wretch yak yearling yeti yogi youngster zealot zebra zombie zoologist
"""
# These are kept for contract 2. Substrates learn to spell them, but no item, test or example may use them.
_RESERVED = """
    abbot alchemist amphibian archaeologist assembler baboon backer baroness borrower boss brunette bumblebee
    capitalist cardiologist celebrity centaur centipede chandler chaplain chick chimpanzee cockatoo commissar
    commoner comptroller connoisseur conqueror contrarian counselor counterpart crane crook crooner curate
    dignitary duckling ecologist elder elector emcee emir exorcist experimenter fielder finder finisher
    fishmonger flea geek genie gibbon gladiator glutton gosling grenadier grifter grizzly hauler heckler
    hedgehog hippo hooligan hotelier householder iguana immigrant inhabitant insurgent intermediary intruder
    jester jockey kidnapper knave koala ladybird locust loser lumberjack marmot marten millionaire mogul mummy
    navigator occupier offender optometrist pacifist patrician payee peddler pensioner postgraduate prelate
    premier protector protege psychic publicist pug ram rattlesnake recruiter restaurateur restorer
    revolutionary royalist saddler saxophonist scammer schoolboy scribe scriptwriter seabird sentinel serpent
    showgirl skydiver snowboarder sociologist sojourner sorcerer specter sportscaster sportswriter sprite
    stepdaughter stoic stoker storekeeper subcontractor supervisor surfer surrealist tamer termite
    thoroughbred titan tomboy treasurer tribune vagrant ventriloquist voter weevil weightlifter welterweight
    whistler wholesaler
"""

ADDED_NOUNS = tuple(_ADDED.split())
RESERVED_NOUNS = tuple(_RESERVED.split())
