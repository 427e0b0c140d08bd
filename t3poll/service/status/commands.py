"""The `gh` commands for what an agent does next. Words in capitals are for it to fill in."""

from t3poll.github.reference import PullRef
from t3poll.news.authors import MARKER
from t3poll.service.status.result import Commands

_BODY = f"-f body='TEXT\n\n{MARKER}'"  # Without the marker, the agent's own post would wake it.
_RESOLVE = 'mutation { resolveReviewThread(input: {threadId: "THREAD_ID"}) { thread { isResolved } } }'


def commands(reference: PullRef, *, runs: bool, threads: bool, thread_ids: bool, feedback: bool) -> Commands:
    host, number, path = reference.repository.host, reference.number, reference.repository.path[1:]
    # gh's flag takes no port.
    api = f"GH_HOST={host} gh api" if ":" in host else f"gh api --hostname {host}"
    found = Commands()
    if runs:
        found["howToRerun"] = f"{api} -X POST {path}/actions/runs/RUN_ID/rerun-failed-jobs"
    if threads:
        found["howToReply"] = f"{api} {path}/pulls/{number}/comments/REPLY_TO/replies {_BODY}"
    if thread_ids:
        found["howToResolve"] = f"{api} graphql -f query='{_RESOLVE}'"
    if feedback:
        found["howToComment"] = f"{api} {path}/issues/{number}/comments {_BODY}"
    return found
