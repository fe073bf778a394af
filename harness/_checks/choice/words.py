"""The English, French, Korean and Chinese wording that the rules look for.

These are patterns left uncompiled until needed. Every repeat in them is bounded or possessive,
which keeps a search linear in the length of the text.
"""

OPTION_NOUN = (
    r"(?i:(?:the |l'|la |le )?(?:(?:answer )?(?:options?|choices?)|letters?|answers?|alternative|number"
    r"|réponses?|choix|lettre|proposition|numéro|선택지|보기|옵션|选项))"
)
ORDINALS = (
    "first|1st|premi[eè]re?|첫",
    "second|2nd|deuxième|seconde|두|둘",
    "third|3rd|troisième|세|셋",
    "fourth|4th|quatrième|네|넷",
    "fifth|5th|cinquième|다섯",
    "last|derni[eè]re?|마지막",
)

# What may follow a finished reference to an option.
COPULA = r"(?:입니다|이다|이에요|예요|이며|이고|이?라고|이?죠|임|이?[가이] 정답|[이가] (?:됩니다|된다))"
CLOSED = rf"[\"')\]}}>]{{0,4}} ?(?:$|\n|[.,;:!](?!\d)|[-–—] | \(|\(|[✓✔✅]|{COPULA})"
# Words that follow a label, but not the article "a", the pronoun "I" or the French verb "a".
AFTER_LABEL = (
    r"(?: (?:and|or|because|since|as|is|are|was|would|seems|which|but|with|for|given|based|due|here|only"
    r"|can|cannot|must|remains|it is|et|ou|car|parce|puisque|est|sont|qui|mais)\b| [\u4e00-\u9fff])"
)
JOINER = (
    r"(?i)[\"'.]{0,2} ?(?:,? ?(?:and|or|et|ou|및|또는|그리고|[和与或及])(?: also)? |[,/&+;] ?|[와과] |이?나 )"
)

_ADVERBS = (
    r"(?:,? (?:therefore|thus|then|still|actually|indeed|clearly|definitely|probably|most likely|likely"
    r"|really|now|again|simply|either|both|donc|bien|alors|toujours|probablement|plutôt|en fait)\b,?){0,3}"
)
_IS = (
    r"(?:is|are|remains|becomes|(?:would|should|must|will|has to|(?:seems|appears) to)"
    rf"{_ADVERBS} be|est|sont|serait|reste|semble être)\b"
)
_BEST = (
    r"(?:correct|right|best|final|my|closest|chosen|selected|only|(?:most|least) \w{1,15}"
    r"|bon(?:ne)?s?|meilleure?|mon)"
)
_ANSWER = (
    rf"(?:answers?(?: choice| letter| option)?|answer\(s\)|ans|r[ée]ponses?"
    rf"|{_BEST}[ _](?:options?|choices?|letter|response|selection|one|choix|lettre)"
    r"|(?:option|choix|lettre)(?= correcte?| finale?)|(?<![^\n\"])(?:choice|choix|selection)(?=\"? ?:))"
    r"(?: (?:correctes?|finale?|exacte|juste|définitive|attendue|la plus \w{1,15}))?"
)
_ABOUT = r"(?: (?:to|for|here|from|among|in|that|based|à|pour|parmi|ici)\b[^\n:.]{0,120}?)?"
_CHOOSE = (
    r"(?:i|we)(?:'d|'ll|'m| am| would| will| must| have to| shall| still){0,2} (?:choose|chose|select|pick"
    r"|prefer|answer|say|guess|go(?:ing)? (?:with|for)|opt for|vote for|stick(?:ing)? (?:with|to)|stand by)"
    r"|(?:chang|revis|updat|switch)(?:e|ing)? (?:my answer |it )?(?:from \w )?to"
    r"|je (?:choisis|choisirais|réponds|dirais|sélectionne|retiens|maintiens)|j'opte pour"
)
# Comes just before a declared answer. `colon` marks the form that prompts ask for.
DECLARES = (
    rf"(?i)(?<!\w)(?:{_ANSWER}(?:(?P<colon>[\"']? ?(?::|=>?|->|→|[-–—] |(?=\n)))"
    rf"|{_ABOUT}(?:{_ADVERBS} {_IS}{_ADVERBS} ?:?|:)|(?P<bare> ))"
    rf"|(?:{_CHOOSE})\b ?:?"
    r"|(?:최종 ?)?(?:정답|해답|답변|답안|답|선택)(?:[\"']? ?(?P<korean_colon>:|(?=\n))|[은는] ?:?(?: 바로)?)"
    r"|선택지는 ?:?)"
    r"|(?:答案|正确的?选项)(?:应该?|就)?(?:[是为选] ?:?|:)"
    r"|(?<![不能会要误错])(?:故|应该?|我|所以|因此|本题|\b)选(?!项)择? ?:?"
)
# Comes just before a second thought, which counts only if an option follows and nothing else.
RECONSIDERS = (
    r"(?i)(?<!\w)(?:wait|actually|on second thoughts?|correction|i meant?|sorry|make that|scratch that"
    r"|en fait|finalement|plutôt|pardon|아니요?|다시 생각해 ?보니)(?!\w)[,.:!… -]{0,5}(?:no[,.] )?"
    r"(?:i think )?(?:it's |it is |it (?:should|must) be |c'est )?"
)
# Comes just after a declared answer.
CONFIRMS = (
    rf"(?i) {_IS}{_ADVERBS} (?:the|my|la|le|les|ma) (?:{_BEST} ){{0,2}}"
    r"(?:answers?|choices?|options?|réponses?|choix)\b(?! (?:that|which|qui)\b)"
    r"|[이가] (?:정답|답)(?:입니다|이다|이 됩니다|이에요|으로|이?라고)"
    r"|[을를] (?:선택(?:합니다|하겠|한다)|고르겠)|(?<!不)[是为]正确的?(?:答案|选项)"
)
DISOWNED = (
    r"(?i)\b(?:wrong|incorrect|previous|original|initial|earlier|first|tempting|your|their|other|no|not the"
    r"|mauvaise|votre|ta|première|틀린|잘못된|이전) $"
)
SUPPOSED = (
    r"(?i)\b(?:if|unless|whether|suppose|otherwise|(?:might|may|could|would) (?:think|say|argue|assume)"
    r"|you (?:said|say|think|suggest)|some (?:say|think|people)|at first|initially|for example|e\.g"
    r"|(?:don't|do not) (?:think|believe)|si|만약)\b|如果|假[设如]"
)
UNDECIDED = (
    r"(?i)\b(?:(?:might|may|could) be\b.{0,80}\bbut|torn between|so (?:does|could)"
    r"|(?:decide|choose|unsure|is|it's) between|let (?!me\b).{1,40}\bbe)\b"
)
# Takes back the answer before it: for good, or pending a check that may never be finished.
RETRACTS = (
    r"(?i)\b(?:no|wait|hmm|but)\W{1,3}(?:that|this)(?:'s| is| was| can't be)"
    r" (?:wrong|incorrect|not (?:right|correct))[.!]"
)
DOUBTS = r"(?i)\bwait\b|\blet(?: me|'s) re-?(?:do|check|consider|think|calculate|compute|examine|evaluate)"
CONCLUDES = (
    r"(?i)(?:\d\. )?(?:therefore|thus|hence|so|in (?:conclusion|summary|short)|overall"
    r"|conclusion|consequently"
    r"|(?:that|this|which) leaves|by (?:process of )?elimination|the only remaining|we are left with"
    r"|donc|ainsi|par conséquent|en conclusion"
    r"|따라서|그러므로|결론(?:적으로|은)?|그래서|결국|종합하면)\b|所以|因此|综上|故"
)

NONE_OF_THEM = (
    r"(?i)none of (?:the|these|them|those)\b|neither of\b|aucune? (?:des|de ces|d'entre|réponse)"
    r"|위의? (?:어느|어떤) 것도|(?:정답|해당|답)이? 없|모두 (?:아님|아닙)"
)
ALL_OF_THEM = (
    r"(?i)all (?:of )?(?:the )?(?:above|these|them|options|choices)\b|toutes (?:les|ces) (?:réponses|options)"
    r"|위의? 모(?:든|두)"
)
DECLINES = (
    r"(?i)\b(?:(?:cannot|can't|can not|unable to|not able to|won't|will not|(?:not |im)possible to)"
    r" (?:\w{1,15} )?(?:answer|provide|choose|select|determine|say|tell|pick|give|help"
    r"|assist|decide|be determined)"
    r"|(?:don't|do not) (?:know|have (?:enough|access|personal))|no (?:idea|(?:correct |right )?answer)"
    r"|not (?:sure(?![^.]{0,60} but )|enough information|appropriate|ethical)"
    r"|je ne (?:sais|peux) pas|impossible de)\b"
    r"|모르겠|모릅니다|(?:답변?|답변을|선택|판단|결정|알) ?(?:할|드릴|해 ?드릴)? 수 없"
    r"|无法(?:确定|回答|判断)|不知道"
)
REJECTS = (
    r"(?i)\b(?:not|no|none of|aucune?|never|neither|nor|cannot|incorrect|wrong|false"
    r"|invalid|inaccurate|untrue|unlikely"
    r"|eliminat(?:e[ds]?|ing)|exclu\w{1,4}|rul(?:e|ed|es|ing) out|(?:is|are) out(?! of)|pas|ni|fau(?:x|sses?)"
    r"|incorrecte?s?|élimin\w{1,4})\b"
    r"|n't\b|[✗✘❌]|\(x\)|않|아니|아닙|아닌|아님|틀[린리렸림립]|잘못|거짓|부적[절합]|부정확|오답|없|不|(?<!没)错|排除|并非"
)
APPROVES = (
    r"(?i)\b(?:correcte?s?|right|true|best|accurate|valid|vraie?s?|juste|exacte?|bonne)\b"
    r"|[✓✔✅]|\(o\)|맞[는습음다]|옳[은습다]|올바[른릅]|정확[한합함]|적[절합][한합함]|정답|正确|是对的"
)
# The question asks for the option that does not hold, so "B is false" chooses B.
ASKS_FOR_EXCEPTION = (
    r"(?i:\b(?:except|incorrect|sauf|fausse|incorrecte|n'est pas)\b|\b(?:which|what)\b[^.?]{0,120}"
    r"\b(?:not|false|wrong|least|cannot)\b)|\b(?:NOT|LEAST|FALSE)\b|않[은는]|아닌|틀린"
    r"|잘못|없는|거리가 먼|부적[절합]|不(?:正确|属于|包括|符合|是)|错误的"
)
