"""Simulated pull requests in the shapes of GitHub's REST API."""

import zlib
from collections.abc import Iterable

from t3poll.simulator.github.commit import UNFINISHED, Commit, Record, stamp
from t3poll.simulator.github.pull import VIEWER, Pull
from t3poll.simulator.github.repository import Repository, Rules, is_app

ACTIONS = "github-actions"
TITLE = "Retry failed uploads"


def number_for(name: str) -> int:
    return zlib.crc32(name.encode())


def user(login: str | None) -> Record | None:
    if login is None:
        return None
    return {"login": login, "id": number_for(login), "type": "Bot" if is_app(login) else "User"}


def _repository(repository: Repository) -> Record:
    return {
        "id": repository.id,
        "full_name": repository.name,
        "private": repository.private,
        "stargazers_count": repository.activity,
    }


def listed_pull(pull: Pull) -> Record:
    home = _repository(pull.repository)
    fork = home | {"id": number_for(VIEWER), "full_name": f"{VIEWER}/{pull.repository.name.split('/')[1]}"}
    rendered = {
        "id": number_for(pull.node_id),
        "node_id": pull.node_id,
        "number": pull.number,
        "html_url": pull.url,
        "title": TITLE,
        "state": "open" if pull.state == "open" else "closed",
        "draft": pull.draft,
        "user": user(pull.author),
        "head": {"sha": pull.head.sha, "ref": pull.branch, "repo": fork if pull.from_fork else home},
        "base": {"sha": pull.base_sha, "ref": pull.base, "repo": home},
        "auto_merge": pull.auto_merge_since and {"enabled_by": user(VIEWER), "merge_method": "squash"},
        "requested_reviewers": list(map(user, pull.requested_reviewers)),
        "created_at": pull.created_at,
        "updated_at": pull.updated_at,
        "closed_at": pull.closed_at,
        "merged_at": pull.closed_at if pull.state == "merged" else None,
    }
    if pull.stack_base:
        rendered["stack"] = {
            "base": {"ref": pull.stack_base, "sha": pull.repository.tip(pull.stack_base).sha}
        }
    return rendered


def pull(pull: Pull) -> Record:
    return listed_pull(pull) | {
        "merged": pull.state == "merged",
        "mergeable": pull.mergeable,
        "mergeable_state": pull.merge_state,
        "comments": len(pull.comments),
        "review_comments": len(pull.inlines),
    }


def _post(pull: Pull, post: Record, anchor: str) -> Record:
    return {
        "id": post["id"],
        "user": user(post["by"]),
        "body": post["body"],
        "html_url": f"{pull.url}#{anchor}{post['id']}",
        "author_association": pull.repository.standing(post["by"]).association,
    }


def review(pull: Pull, post: Record) -> Record:
    submitted = {"submitted_at": post["submitted"]} if post["submitted"] else {}
    return (
        _post(pull, post, "pullrequestreview-")
        | {"state": post["state"], "commit_id": post["sha"]}
        | submitted
    )


def comment(pull: Pull, post: Record) -> Record:
    return _post(pull, post, "issuecomment-") | {"created_at": post["created"], "updated_at": post["at"]}


def inline(pull: Pull, post: Record) -> Record:
    return _post(pull, post, "discussion_r") | {
        "created_at": post["created"],
        "updated_at": post["at"],
        "pull_request_review_id": pull.reviews[post["review"]]["id"],
        **({"in_reply_to_id": post["parent"]} if post["parent"] else {}),
        "path": post["path"],
        "original_line": post["line"],
        "original_commit_id": post["sha"],
        # Pushes rewrite these on old comments.
        "line": post["line"] + len(pull.commits) - 1,
        "commit_id": pull.head.sha,
    }


def reaction(record: Record) -> Record:
    return {
        "id": record["id"],
        "user": user(record["by"]),
        "content": record["content"],
        "created_at": record["at"],
    }


def progress(record: Record) -> Record:
    if record["state"] in UNFINISHED:
        return {"status": record["state"], "conclusion": None}
    return {"status": "completed", "conclusion": record["state"]}


def _check(repository: Repository, commit: Commit, check: Record, run: Record | None) -> Record:
    place = f"actions/runs/{run['id']}/job" if run else "runs"
    return progress(check) | {
        "id": check["id"],
        "name": check["name"],
        "head_sha": commit.sha,
        "html_url": f"{repository.site}/{place}/{check['id']}",
        "started_at": stamp(check["started"]),
        "completed_at": None if check["state"] in UNFINISHED else stamp(check["at"]),
    }


def check_run(repository: Repository, commit: Commit, check: Record, run: Record | None) -> Record:
    app = ACTIONS if run else check["app"]
    return _check(repository, commit, check, run) | {
        "app": {"id": number_for(app), "slug": app},
        "check_suite": {"id": run["suite"] if run else number_for(app + commit.sha)},
        "output": {
            "title": check.get("title"),
            "summary": check.get("summary"),
            "annotations_count": len(check.get("annotations", ())),
        },
    }


def annotation(note: Record | str) -> Record:
    """A bare message is one that Actions itself left, which it files under `.github`."""
    if isinstance(note, str):
        return {"path": ".github", "start_line": 1, "annotation_level": "failure", "message": note}
    return note


def job(repository: Repository, commit: Commit, record: Record, run: Record) -> Record:
    steps = [
        {"name": "Set up job", "conclusion": "success"},
        {"name": record.get("step", "Run tests"), "conclusion": progress(record)["conclusion"]},
    ]
    return _check(repository, commit, record, run) | {
        "run_id": run["id"],
        "run_attempt": run["attempt"],
        "workflow_name": run["name"],
        "steps": steps,
    }


def workflow_run(repository: Repository, commit: Commit, run: Record, pulls: Iterable[Record]) -> Record:
    return progress(run) | {
        "id": run["id"],
        "name": run["name"],
        "path": run["path"],
        "workflow_id": number_for(run["workflow"]),
        "event": run["event"],
        "head_sha": commit.sha,
        "head_branch": f"feature-{run['pull']}" if run["pull"] else commit.branch,
        "pull_requests": list(pulls),
        "run_attempt": run["attempt"],
        "check_suite_id": run["suite"],
        "html_url": f"{repository.site}/actions/runs/{run['id']}",
        "created_at": stamp(run["created"]),
        "run_started_at": stamp(run["started"]),
        "updated_at": stamp(run["at"]),
    }


def pulls_of_run(pull: Pull, run: Record) -> list[Record]:
    """GitHub names only open pull requests from the same repository, as they are now."""
    if pull.from_fork or pull.state != "open" or run["event"] == "merge_group":
        return []
    number, home = run["pull"] or pull.number, {"id": pull.repository.id}
    head = {"ref": f"feature-{number}" if run["pull"] else pull.branch, "sha": pull.head.sha, "repo": home}
    return [{"number": number, "head": head, "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home}}]


def status(record: Record) -> Record:
    return {name: record[name] for name in ("id", "context", "state", "description")} | {
        "target_url": record["url"],
        "created_at": stamp(record["at"]),
        "updated_at": stamp(record["at"]),
    }


def combined_status(commit: Commit) -> Record:
    states = {record["state"] for record in commit.statuses.values()}
    # It is pending when there are no statuses at all.
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return {"state": state, "sha": commit.sha}


def rules(ruleset: Rules) -> list[Record]:
    found: list[Record] = [] if ruleset == Rules() else [{"type": "deletion"}]
    if ruleset.contexts:
        contexts = [{"context": context} for context in ruleset.contexts]
        found.append({"type": "required_status_checks", "parameters": {"required_status_checks": contexts}})
    if ruleset.approvals or ruleset.resolved:
        parameters = {
            "required_approving_review_count": ruleset.approvals,
            "required_review_thread_resolution": ruleset.resolved,
        }
        found.append({"type": "pull_request", "parameters": parameters})
    return found


def branch(repository: Repository, name: str) -> Record:
    classic = repository.classic_of(name)
    checks = {
        "enforcement_level": "everyone" if classic.contexts else "off",
        "contexts": classic.contexts,
        "checks": [{"context": context, "app_id": None} for context in classic.contexts],
    }
    return {
        "name": name,
        "commit": {
            "sha": repository.tip(name).sha,
            "parents": [{"sha": parent.sha} for parent in repository.branches[name][-2:-1]],
        },
        "protected": Rules() != classic or Rules() != repository.ruleset_of(name),
        "protection": {"enabled": classic != Rules(), "required_status_checks": checks},
    }
