"""The English that bots write, by what it is evidence of. It is matched against lower-case statements.

Wrong evidence costs most in the lists for noise, since they can silence a post. A phrase that is missing from
the lists for findings only delays one.
"""

# ruff: noqa: E501

import re


def _any(phrases: str) -> re.Pattern[str]:
    """A phrase on each line, or several. Each begins a word, and is not part of a file's name."""
    choices = "|".join(line.strip() for line in phrases.strip().splitlines())
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w|[/-]?[\w/-]{{0,40}}+\.[a-z])")


_FAULT = (
    "(?:issue|problem|error|warning|failure|bug|finding|violation|alert|secret|regression|conflict|concern|"
    "defect|leak|risk|hotspot|blocker|suggestion|smell|vulnerabilit(?:y|ie))s?"
)
_COUNTED = rf"(?:{_FAULT}|failed|failing|fails|critical|high|major|regressed|broken)"
_SOME = r"(?<![\d.,#-])[1-9]\d{0,5}"
_WORK = (
    "(?:build|test|check|job|run|gate|ci|pipeline|workflow|deploy(?:ment)?|preview|scan|lint(?:ing)?|"
    "validation|analysis|plan|suite|verification|status)s?"
)
_CHANGE = "(?:pr|pull[ -]request|changes?|commits?|code|diff)"

# Taken out before anything else is looked for, so that "no errors" is no error.
ALL_CLEAR = _any(rf"""
    ^[^:]{{0,20}}{_COUNTED}[^:]{{0,20}}: (?:0(?: [a-z]++)?|none)\W*+$|{_FAULT} 0 {_FAULT}|(?:no|0) (?:\w++ ){{0,3}}lost coverage
    (?:no|0|zero|without|(?:not|n't|didn't) (?:find|detect|introduce)(?: any)?) (?:(?!but )[\w-]++,? ){{0,3}}{_FAULT}(?:,? (?:or|and) (?:[\w-]++ ){{0,2}}{_FAULT}){{0,3}}(?: (?:were |was |have been )?(?:found|detected))?
    (?:0|no) (?:tests? |checks? )?(?:failed|failing|❌|⚠|critical|high|missing|regressed|broken)
    (?:{_COUNTED}|❌|⚠)(?: found)?(?::? \(?0\)?(?![.,]\d)|: none)|risk(?: level)?:\W{{0,4}}(?:none|minimal|low)
    no (?:[\w-]++ ){{0,3}}(?:changes?|changed|differences?|impact|duplication|action (?:is )?(?:needed|required))
    (?:not|won't|doesn't) (?:alter|change|affect|impact)(?:ed)?|found nothing|nothing (?:to (?:report|do)|found|changed)
""")
# Words of trouble that mean none here.
HARMLESS = _any(r"""
    (?:report|file|open|create) (?:an? )?(?:issue|bug)s?|(?:linked|related|accepted|fixed) issues?|^issues$
    vulnerability(?:: \d++)?$|missing data|no data about \w++|feel free|don't hesitate|only when .*+|0 to destroy
    please(?= (?:wait|see|visit|check out|read|refer|note|be patient|stand by|reach out|join))|not sure what this means
    (?:catch|(?:analy[sz]|check|scann|look|review)ing (?:\w++ ){0,3}for) (?:\w++ ){0,6}issues|findings(?= will)|regression(?= test)
    (?:do not|don't) need to|(?:is |are )?not (?:required|needed)|no (?:\w++ ){0,4}(?:required|needed)|(?:if|as|access .{0,30}) needed
    decreased? (?:coverage )?(?:by )?\W{0,3}0?\.\d++%|^⚠? ?report is \d++ commits? behind|add feedback
    what you should know|run an agent
    ^⚠ please install the .{0,40} to ensure uploads.*+
    (?:table|box|link|list|details|comment)s? below|without sensitive|^(?:bug|vulnerability|code smell|security hotspot)(?=\W++[a-e]\W)
""")

FINDING = _any(rf"""
    {_WORK}:? (?:\w++ )?(?:failed|failing|errored|timed out|unsuccessful)|failed (?:to|{_WORK})
    {_SOME} (?:(?!fixed|resolved|closed)[a-z-]++ ){{0,2}}{_COUNTED}|{_COUNTED}(?: found)?(?:: | \(){_SOME}
    {_FAULT} (?:were |was )?(?:found|detected|identified)|(?:found|detected|noticed) (?:an?|some|the following) (?:\w++ ){{0,2}}{_FAULT}
    (?:potential|possible|critical|blocking|major) (?:\w++ )?{_FAULT}|encountered an error|p[01] badge
    (?:high|critical|medium) severity|severity: (?:high|critical)|focus areas for review|outside (?:the )?diff
    (?:merge|has|have) conflicts?|unmergeable|(?:needs?|requires?) (?:an? )?(?:rebase|changes)
    changes (?:are )?(?:requested|required|recommended)|action required|no changeset found
    (?:removed from|taken out of|ejected from) the (?:merge )?queue|dequeued
    (?:marked|labell?ed) (?:as )?stale|is stale|will be (?:automatically )?closed
    (?:will|would) (?:degrade|regress)|performance (?:alert|regression)|exceed(?:s|ed) the
    (?:to|must|please|you) sign(?! in| up)|not (?:yet )?signed|missing (?:\w++ ){{0,2}}\W?sign(?:ed)?-off
""")
ALARM = re.compile("[❌🚨⛔🛑]")
REQUEST = _any("""
    please (?:fix|rebase|resolve|address|correct|remove|amend|add|update|run|change|rename|split|squash)
    you(?:'ll| will)? (?:must|need to|have to)|must be (?:fixed|resolved|signed)|commit and push
""")
VERDICT = _any(r"""
    (?:confidence )?score: \d++ ?/ ?5|verdict|lgtm|looks good to (?:me|merge)|(?:safe|ready) to merge
    no actionable|merge recommendation
""")
REVIEW = _any("(?<!dependency )review(?:ed|er)?|code suggestions")
REFUSAL = _any(r"""
    reviews? (?:is |are |was |has been |have been )?(?:paused|skipped|disabled|unavailable|cancell?ed)
    (?:paused|skipped|skipping|unable to|could not|couldn't|cannot|can't|won't) (?:\w++ ){0,2}review\w*+
    (?:rate|usage|review|quota|spend|plan) limits? (?:\w++ ){0,2}(?:reached|exceeded)|rate[ -]limited
    (?:reached|exceeded|hit|out of|used (?:up|all)) (?:[\w-]++ ){0,4}(?:quota|credits|(?:usage|rate|review) limits?)
    too (?:many files|large to review)|(?:trial|subscription) (?:has |is )?(?:ended|expired|no longer)
    review (?:\w++ ){0,3}ceased|needs on-demand usage
""")
DRAFT = _any("drafts?")
CONDITION = _any("if|when|once|unless|in case|should you")

# Any of these keeps a post from being silenced.
TROUBLE = _any(rf"""
    {_FAULT}(?<!issue)|fail\w*+|errored|broken?|breaks|breaking|crash\w*+|invalid|incorrect\w*+|wrong\w*+|missing
    (?:an?|one|new|this) issue|unable|cannot|timed? ?out|denied|reject\w*+|block(?:s|ed|ing|er)|stale|outdated
    vulnerable|insecure|unsafe|expos\w*+|malicious|cve|deprecated|exceed\w*+|regress\w*+|degrad\w*+|slower
    decreas\w*+|dropped|below|too|flaky|unstable|uncovered|untested|unused|unresolved|destroy\w*+|revert\w*+
    critical|severe|severity|high|caution|attention|closing|closed|(?:will|to) close|paused|expired|\w++\.[a-z]{{1,4}}:\d++
    unfortunately|sorry|however|but|although|except|never|differences?|mismatch\w*+|changes detected
    injection|hard-?coded|passwords?|credentials?|deadlock|behind|[1-9]\d{{0,5}} to (?:add|change)|\w{{1,30}}(?:exception|error)
    (?:left|posted|added|made) (?:an?|some|inline|review) comments?|\d++ (?:\w++ )?comments?|(?:i|we) (?:have |'ve )?pushed|wait\w*+ (?:for|on) you
""")
WORRY = re.compile(r"[🔴⚠❗‼🔺🟠🟡🐞🐛✗✘❓]|\+[1-9]\d{1,5}+(?:\.\d++)?%|(?<!\w)-[1-9]\d{0,5}+(?:\.\d++)?%")
WISH = _any(r"""
    please|must|should|needs?|needed|requir\w*+|ha(?:ve|s) to|ensure|make sure|consider\w*+|recommend\w*+
    suggest\w*+|remember|forg[eo]t|(?:can|could|would) you|not|no|\w++n't|still|only|without
    ^\W*+(?:add|fix|update|remove|run|sign|rebase|resolve|change|rename|move|split|squash|mark|approve|authori[sz]e|confirm|verify) (?:an?|the|your|this|it|them)
""")
# In a summary, which names the faults that the change mends, only a critic's voice is trouble.
CRITIC = _any(rf"""
    however|should|must|consider|recommend\w*+|beware|(?:i|we) (?:found|noticed?|suggest|think)|please|never
    (?:may|might|could|will|can) (?:cause|break|fail|lead|leak|crash)|(?:introduces?|has|there is) an? (?:\w++ )?{_FAULT}
    ^\W*+(?:\w++ ){{0,2}}(?<!fixed ){_FAULT}(?:$|:| \()
""")

NOISE = {
    "progress": _any(rf"""
        in progress|underway|please wait|stand by|hang tight|working on (?:it|this|your)|picked this up
        (?:is|am|are|i'm|we're|currently|now|started|finished|done) (?:\w++ )?(?:reviewing|analy[sz]ing|running|working|building|scanning|generating|processing|deploying|testing)
        ^\W*+(?:\w++ ){{0,2}}[a-z]++ing\b[^.…]{{0,60}}+(?:\.\.\.|…)|expect a wait|(?:may|might|can) take (?:up to|a few|some)|(?:reviewed|^\W*+(?:reviewing|analy[sz]ing|checking|scanning)) (?:your|this|the) {_CHANGE}
        (?:will|to) follow|(?:review|feedback|results?) (?:\w++ ){{0,4}}(?:shortly|soon|in a (?:moment|few))
        (?:review|{_WORK}):? (?:\w++ ){{0,2}}(?:triggered|started|queued|scheduled|running|finished|completed?)
        (?:starting|running|triggering|testing) (?:\w++ ){{0,3}}(?:review|commit|{_WORK})|actions? performed
        (?:added|put|queued) (?:\w++ ){{0,3}}(?:to|in) (?:the )?(?:\w++ )?queue|merge activity
    """),
    "a greeting": _any("""
        thanks?(?: you)?(?: \\w++){0,2} for|welcome|congrat\\w++|^\\W*+(?:hi|hello|hey|thanks)(?: there)?(?: \\S++)?$
    """),
    "a preview or a link": _any(r"""
        (?:preview|deploy(?:ment)?|build|artifact|storybook|docs|documentation|package|release|report|image|environment|site|app)s? (?:\S++ ){0,8}?(?:ready|available|deployed|published|live|uploaded|built)
        (?:deploy(?:ment)?|pr|docs?) preview|(?:preview|server|staging) (?:url|link|deploy\w*+|environment)|(?:deploy(?:ed|ing)|published) (?:to|with|at|\S++ with)
        latest (?:updates|deployment)|automatically (?:built|deployed)|included in version|^\W*+ready\W*+$
        (?:npm|pnpm|yarn|bun) (?:i|install|add)|npx|(?:stack|dependencies) (?:\w++ ){0,4}managed by
        (?:open|try|review|run) (?:\S++ ){0,6}?(?:in|on|at) [^.]{0,40}🔗\w*+|linked to|(?:view|visit|see|browse) (?:an? |the )?preview|(?:has|been) assigned
    """),
    "a report with nothing wrong": _any(rf"""
        {_WORK}:? (?:\w++ ){{0,3}}(?:passed|passing|succeeded|successful(?:ly)?|green)|(?:^\W*+|: )(?:passed|success)|report for
        all (?:\w++ ){{0,5}}(?:passed|good|signed|covered|resolved)|(?:cla|agreement|dco)s? (?:\w++ ){{0,3}}(?:signed|good)
        unchanged|untouched|up[ -]to[ -]date|remained the same|changeset detected|\d++ (?:passed|✅)|✅ ?(?:succe\w++|passed)|up to standards
        (?:coverage|codecov\W?|size(?:-limit)?|bundle|benchmarks?|performance|tests?|lighthouse) (?:report|summary|results?|analysis|overview|changes?|diff|comparison)
        (?:code|test|total|project) coverage|bundled? (?:size|changes)|pr size|changes in direct dependencies|dependenc(?:y was|ies were) updated|signed cla
    """),
}
SUMMARY = re.compile(
    rf"\W*+(?:\w++ )?(?:summary of (?:the )?{_CHANGE}|(?:pr|pull request|changes?) (?:summary|overview|description)"
    r"|walkthrough|reviewer's guide|sequence diagrams?)(?: by \w++| for .*+)?\W*+"
)
DESCRIPTION = _any(r"""
    (?<!to )(?:add|updat|introduc|refactor|remov|fix|chang|implement|improv|replac|renam|mov|bump|extend|support)(?:e?s|ed|e)?
    (?:enhanc|simplif|modif|enabl|document|migrat|switch|upgrad|clarif|ensur|gain|cover)(?:i?e?s|i?ed|e|y)?|now|diagram
""")
# A bot's talk of itself. It may ask and deny, as long as it names no trouble.
ADVERTISING = _any(r"""
    (?:see|refer to|read|check|visit|follow) (?:\S++ ){0,5}(?:guides?|guidelines|documentation|docs)|(?:list of|available) commands
    learn more|(?:more|further) (?:info\w*+|details)|(?:powered|generated|posted|sent|reported|created) (?:by|with|in)
    (?:any|have) questions|(?:give|send|leave|share|your|have|email|gather) feedback|carried forward|early access|incremental review system|(?:share|follow us) on|tell a friend|free (?:for|trial|credit)|enjoying|like it
    this comment (?:\w++ ){0,4}updated|automated (?:message|comment)|(?:i am|i'm) a bot|react with|legend|click here
    (?:comment|commenting|reply|mention|type|say|write|tag)(?: with)? \W?[@/]\S++|(?:settings|dashboard|plugins?)\W{0,3}(?:🔗|for)
    you can (?:\w++ ){1,4}\W?@\S++|thoughts on this|^\W*+new to \w++(?=\?)
    disclaimer|responsible ai|verify generated code|as the comparison base|unrelated to this pull request
""")
INTRODUCTION = _any("reporting for duty|i'm here to|i am here to|i'll be helping|i will be helping")
# What a bot that introduces itself says that it will do, which may name the troubles that it handles.
PLAN = _any(r"(?:i'll|i will|i can|i'm)(?! (?:\w++ )?(?:clos|block|revert|not|unable))|reporting for duty")
SMALL_TALK = _any("i|we|our|us|you|your")
HELP_TITLE = re.compile(
    r"[\W\u2139]*+(?:tips?|help|about \w.*+|how to use.*+|using \w.*+|learnings? (?:used|added)|analysis chain"
    r"|(?:[\w']++ ){0,3}(?:commands|usage guide|options|configuration)|share|legend|scorecard details|new features to .*+)\W*+"
)

AGREEMENT = _any(r"""
    thanks?|agreed?|(?:you're|you are|that's) (?:\w++ )?(?:right|correct)|good|great|perfect|understood|got it|noted
    acknowledged|confirmed|verified|makes sense|lgtm|fair|resolv\w++|address\w++|fixed|settles|withdr\w++|now
""")
RESERVATION = _any(r"""
    but|however|though|although|except|still|yet|remains|please|should|must|needs?|consider|suggest\w*+|recommend
    (?:one|another) (?:more|other|small|minor|remaining|last)|also|disagree|(?:could|can|do|does|did|is)(?: ?not|n't)
    not (?:\w++ )?(?:fixed|resolved|addressed)|partial\w*+|unresolved|make sure|before merging|new (?:issue|bug|problem)
""")
