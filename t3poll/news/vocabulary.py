"""The words of routine notices. A sentence made of others is about something else, and may be a finding.

None of these says that something is wrong, or names what is inside a program.
"""

import re

_GRAMMAR = """
    a about above after again against all along already also always am an and another any anymore anything
    are around as at back based be because been before being below between both by can did do does done
    during each either else every everyone everything far few first following for from further get got had
    has have having he her here how i if in into is it its just last later latest let like ll many may me
    meantime meanwhile more most much my next now of off on once one or other our out over own per re see
    several shall she since so some someone such than that the their them then there these they this those
    through to two under until up upon us ve very via was we well were what when where whether which while
    who why will with within would you your
"""
_PROCESS = """
    accept access according account action activity add additional admin affected again agent agreement ai
    analyse analysis analyze analyzer announce answer api app applicable application apply approval approve
    approver archive artifact ask assign assignee assistant associate attach author authorize auto automate
    automatic automatically available badge base baseline beta bit board bot box branch browse build built
    bump button calendar call camera canary cancel cancelled carry category chain change changelog changeset
    channel chat check ci cla cli click cloud code codebase collect come command comment commit committer
    community compare comparison complete completed completion configuration configure connect console
    contain continue contribute contribution contributor copy corpus couple create current currently
    dashboard date day dco decide default deliver dependency deploy deployment describe description detail
    detect dev developer development diff direct directory discord discover discuss doc docker documentation
    download draft duration ecosystem edit email employee enable environment evaluate examine execution
    expect experimental expire explore fast feature feedback file find finish follow format formatter forum
    foundation full gather generate generation github go guide guideline head help helpful home host hour
    human id ignore image include incremental info information initialization inspect install instance
    integration interest invite item job join keep know label language learn license line link lint linter
    list live load local locale locally log login look looking main maintainer make manage mark master
    meeting member merge message minor minute mobile moment monitor name new news note notebook notice
    notification notify npm number official open organization overview owner package page patch path pending
    people perform period person pick pipeline place plan platform please post pr practice prepare present
    preview previous proceed process production program progress project propose provide publish pull push
    put qr question queue quick quickly ran reach read ready real rebuild receive redeploy reference relate
    release relevant remind render reply repo report repository request resource respond response result
    review reviewer rights run running sandbox say scan scanner schedule screenshot second section send
    server service setting sha share shortly show sign site skip skipped slack smartphone snapshot soon
    source stable stack stage staging start state status step storybook style subject submission submit
    submitted summary supply support sync table tag take talk target task team tell terraform test thread
    tick ticket time today toggle tool topic track translation triage trigger try type upcoming update
    upload url use user usually utc validate validation verify version view visit volunteer wait want watch
    way web website week work workflow write
"""
_MEASURES = """
    absolute addition asset average benchmark brotli bundle byte count cover coverable coverage deletion
    delta detailed duplication function gate gb gmt gzip health hit impact improve improvement increase kb
    kib mb measure metric mib modify ms overall percent performance quality rate relative remain same score
    security size small standard statement stmts suite threshold total unchanged untouched value visual
"""
_DATES = "mon tue wed thu fri sat sun jan feb mar apr jun jul aug sep oct nov dec pm"
_GOOD_WILL = """
    appreciate awesome best cheers congrats congratulations enjoy excellent excite fine forward friendly
    glad good grateful great green happy hello hey hi hope kind kudos love nice ok pass passed patience
    pleasure smooth succeed success successful successfully thank welcome wonderful
"""
_ROUTINE = frozenset(f"{_GRAMMAR} {_PROCESS} {_MEASURES} {_DATES} {_GOOD_WILL}".split())
_ENDINGS = re.compile(r"(?:e?s|e?d|ing)$")


def is_routine(word: str) -> bool:
    if "-" in word:
        return all(map(is_routine, word.split("-")))
    stem = _ENDINGS.sub("", word)
    return not _ROUTINE.isdisjoint((word, stem, f"{stem}e", f"{stem.removesuffix('i')}y"))
