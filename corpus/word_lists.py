"""The small closed word lists of the text pipeline, all in lower case."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Grammar only: a word that could say what a story is about ("fire", "bill", "mine") is not listed.
ENGLISH_FUNCTION_WORDS = _words("""
    a about above across after again against ago ahead all almost along already also although always am amid
    among an and another any anyone anything are around as at away be because been before behind being below
    between beyond both but by ca can cannot could despite did do does doing done down during each either else
    enough even ever every everyone everything few for from further had has have having he her here hers
    herself him himself his how however i if in inside instead into is it its itself just least less ll many
    may me meanwhile might more most much must my myself near neither never no nor not nothing now of off
    often on once one only onto or other others our ours ourselves out outside over own per perhaps quite
    rather re really said same say saying says several shall she should since so some someone something still
    such than that the their theirs them themselves then there therefore these they this those though through
    throughout thus to too toward towards under unless until up upon us ve versus very via vs was we were what
    whatever when where whether which while who whom whose why will with within without wo would yes yet you
    your yours yourself
    rt mt pm im dont cant didnt doesnt isnt thats
""")

# Function words of other languages (see function_words.txt) that are words or names in English.
FALSE_FRIENDS = _words("""
    ad akin ante bare bin car care co com come comment con contra dan den die dies door dove due e ed end era
    fare ham hat hay k man med men mere met mint non o op par plus pod pour pro s sea sedan sin solo son state
    sue ten till tout u v vain van w war yang z
""")

# Those that are no keywords in English text either, though capitalised or in its dictionary.
FOREIGN_PARTICLES = _words(
    "al da das de del der des di dos du el en la las le les los más para por un una von"
)

# A capitalised German word behind one of these, or behind an adjective too, is an ordinary noun.
GERMAN_DETERMINERS = _words("""
    am beim das dem den der des die diese diesem diesen dieser dieses ein eine einem einen einer eines ihre
    ihrem ihren ihrer im ins kein keine keinen mehr sein seine seinem seinen seiner viele vom zum zur
""")

# Title Case leaves these in lower case.
MINOR_WORDS = _words("""
    a about after against an and as at but by for from in into nor of off on or out over the to up v via vs
    with
""")

# Written in capitals, these are names and not pronouns.
PRONOUN_ACRONYMS = _words("us who")

CALENDAR_WORDS = _words("""
    monday tuesday wednesday thursday friday saturday sunday january february march april may june july august
    september october november december jan feb mar apr jun jul aug sep sept oct nov dec
    gmt bst utc est edt et cet pst pdt
""")

# Their full stop ends no sentence.
ABBREVIATIONS = _words("""
    adm capt co col corp dr ft gen gov inc jr lt ltd maj messrs mr mrs ms mt prof rep reps rev sen sens sgt sr
    st vs jan feb aug sept oct nov dec
""")

# What follows one of these is a person, and the title is no part of the name.
TITLES = _words("""
    actor actress adm admiral adviser advisor aide ambassador analyst archbishop attorney author ayatollah
    billionaire bishop candidate capt captain cardinal ceo chair chairman chairwoman chancellor chief coach
    col colonel commander commissioner congressman congresswoman correspondent counsel dame dictator director
    dr editor emperor founder gen gov governor host journalist judge king lady lawyer leader lieutenant lord
    lt maj manager mayor messrs minister mr mrs ms nominee officer pope premier president prince princess prof
    professor prosecutor queen rep reporter representative reps rev secretary sen senator senators sens
    sergeant sgt sheikh sheriff singer sir speaker spokesman spokesperson spokeswoman strategist whip
    presidente presidenta président présidente präsident präsidentin ministro ministra ministre kanzler
    kanzlerin bundeskanzler bundeskanzlerin herr frau señor señora президент премьер министр
    alcalde gobernador ministerin ministerpräsident ministerpräsidentin prezydent prefeito senador
    глава губернатор мэр президента министра
""")

# Before a title, these are part of it: "Deputy Prime Minister".
TITLE_MODIFIERS = _words("""
    acting assistant chief defence defense deputy executive finance first foreign former health interior
    majority managing minority press prime senior special supreme vice
""")

ORGANIZATION_HEADS = _words("""
    academy administration affairs agency airlines airways alliance army assembly association authority bank
    board brigade brigades brotherhood bureau cabinet caucus center centers centre chamber church club
    coalition college commission committee community company conference congress corporation corps council
    court department enforcement exchange federation force forces forum foundation front fund gazette group
    guard guards herald holdings house industries institute institution intelligence international journal
    league legislature magazine management media ministry motors movement museum nations navy network news
    office organisation organization parliament partners party patrol police post press program programme
    project protection radio research reserve review school security senate service services society systems
    technologies television times tribunal tribune tv union university
    conservatives democrat democratic democrats liberals republican republicans socialists
    banco banque ministerio ministère partei parti partido partito universidad université universität
""")

PLACE_HEADS = _words("""
    airport avenue base bay beach boulevard bridge building camp canal canyon cape capitol city coast county
    creek desert district east falls forest fort garden gulf harbor harbour heights highway hill hills
    hospital hotel island islands isle lake mount mountain mountains ocean palace park peninsula port province
    region republic river road san santa sea springs square st stadium station strait street strip territory
    tower valley village
""")

COMPASS_WORDS = _words("central east eastern north northern south southern west western")

# Capitalised runs that end so name a thing, and no person, place or body.
THING_HEADS = _words("""
    act agreement amendment article award awards bowl cup day deal games law olympics prize section treaty war
    week
""")

# Lower-case words that may stand inside a name.
NAME_PARTICLES = _words("al bin da de del der di do dos du el ibn la le van von")
HEAD_PREPOSITIONS = _words("for of")

# Left off, so that "Vexley Corp" and "Vexley" are one name.
COMPANY_SUFFIXES = _words("ag co corp gmbh inc llc ltd nv plc")

PERSON_PRONOUNS = _words("he herself himself she who")
THING_PRONOUNS = _words("it its which")
PLACE_PREPOSITIONS = _words("across around em en in inside near outside throughout à в во из")
PLACE_NOUNS = _words("""
    capital city coast county district island neighborhood neighbourhood port province region state suburb
    town village
""")
SPEECH_VERBS = _words("""
    added adds argued asked believes explained noted recalled replied said says testified tells told tweeted
    wrote afirmó dijo disse déclaré sagte aseguró erklärte sagt заявил заявила сказал
""")
ORGANIZATION_NOUNS = _words("""
    agency app board ceo company employee employees executive executives firm group maker newspaper official
    officials party poll reported reports shares spokesman spokesperson spokeswoman stock
""")

GIVEN_NAMES = _words("""
    aaron abdel abdul abdullah abu adam ahmad ahmed al alan albert alex alexander alexandra alexei ali alice
    amanda amy ana andrea andrew andy angela ann anna anne anthony antonio arthur barbara barry ben benjamin
    bernard bernie beth betsy betty bill billy bob bobby brad brian bruce carl carlos carol caroline
    catherine charles charlie chris christine christopher chuck claire colin craig dan daniel danny dave
    david dean deborah dennis diana diane dick dmitry don donald donna doug douglas ed eddie edward elena
    elizabeth ellen emily emma eric erin francis francisco frank fred gary george gerald gordon grace graham
    greg hans harry hassan heather helen henry howard hugh hussein ian ibrahim igor ivan jack jacob jacques
    jake james jamie jan jane janet jason jay jean jeff jeffrey jennifer jeremy jerry jesse jessica jill jim
    jimmy joan joe joel john johnny jon jonathan jorge jose josé joseph josh joshua juan judy julia julian
    julie justin karen karl kate katherine kathleen katie keith kelly ken kenneth kevin kim kyle larry laura
    lauren lee leo linda lisa liz louis lucy luis luke mahmoud manuel marc marco margaret maria marie mario
    mark martha martin mary matt matthew max megan melissa michael michel michelle miguel mike mohamed
    mohammad mohammed muhammad nancy natalie nathan neil nicholas nick nicolas nicole oliver omar pat
    patricia patrick paul pedro pete peter phil philip pierre rachel ralph ray rebecca richard rick rob
    robert robin roger ron ronald roy ruth ryan sam samuel sandra sara sarah scott sean sergei sharon simon
    sophie stephanie stephen steve steven susan ted terry theresa thomas tim timothy todd tom tony victor
    viktor vladimir walter wayne william yuri
    alberto alejandro andreas andrés carmen cristina diego dieter emmanuel enrique felipe fernando françois
    friedrich giovanni giuseppe javier joão jürgen klaus luiz manfred marcelo mariano markus maría matteo
    matthias olaf pablo paolo paulo philippe rafael raúl roberto sergio silvio stefan ursula wolfgang
    александр алексей анатолий андрей анна борис валерий виктор владимир джо дмитрий дональд евгений елена
    иван игорь мария михаил николай олег ольга павел сергей татьяна юрий
""")
