"""What other tests rely on when they make the simulated GitHub lag, fail or re-run."""

import httpx
import pytest

from t3poll.simulator.github import GitHubSimulator


class Site:
    def __init__(self, client):
        self.now = 1_800_000_000
        self.github = GitHubSimulator(clock=lambda: self.now)
        self.pull = self.github.add_pull()
        self.client = client
        client.headers["Authorization"] = f"Bearer {self.github.token}"

    def get(self, path):
        return self.client.get(f"{self.github.url}/repos/acme/widgets/{path}")

    def runs(self, query=None):
        return self.get(f"actions/runs?{query or f'head_sha={self.pull.head.sha}'}").json()["workflow_runs"]

    def checks(self, ref=None):
        listed = self.get(f"commits/{ref or self.pull.head.sha}/check-runs").json()["check_runs"]
        return {check["name"]: check for check in listed}

    def ask(self, fields, count=1, **headers):
        query = f"query($ids: [ID!]!) {{ nodes(ids: $ids) {{ ... on PullRequest {{ {fields} }} }} }}"
        asked = {"query": query, "variables": {"ids": [self.pull.node_id] * count}}
        return self.client.post(f"{self.github.url}/graphql", json=asked, headers=headers)

    def node(self, fields):
        return self.ask(fields).json()["data"]["nodes"][0]


@pytest.fixture
def site():
    with httpx.Client(verify=False) as client, (site := Site(client)).github:
        yield site


def test_stale_repeats_each_old_answer_once_with_its_etag(site):
    site.pull.do("run", run="a", state="in_progress")
    paths = ["pulls/12", "issues/12/comments", "branches/main", f"actions/runs?head_sha={site.pull.head.sha}"]
    before = [site.get(path).headers["ETag"] for path in paths]
    site.pull.apply(
        {"op": "run", "run": "a", "state": "failure"},
        {"op": "comment", "id": "c", "by": "alice", "body": "Why?"},
        {"op": "base_push"},
        {"op": "draft"},
    )
    site.pull.do("stale")
    assert [site.get(path).headers["ETag"] for path in paths] == before
    assert {site.get(path).headers["ETag"] for path in paths}.isdisjoint(before)
    assert [site.node("isDraft")["isDraft"] for _ in range(2)] == [False, True]


def test_stale_ends_with_the_poll(site):
    site.pull.apply({"op": "draft"}, {"op": "require", "contexts": ["test"]})
    site.pull.do("stale")
    site.now += 60
    assert site.node("isDraft") == {"isDraft": False}
    site.now += 10
    assert site.get("pulls/12").json()["draft"]
    assert site.get("rules/branches/main").json() != []


def test_a_lagging_server_has_no_ci_for_a_new_head(site):
    site.pull.apply({"op": "push"}, {"op": "check", "app": "dco", "name": "DCO", "state": "success"})
    site.pull.do("stale")
    assert [list(site.checks()) for _ in range(2)] == [[], ["DCO"]]


def test_a_share_of_answers_lags_by_some_steps_for_some_time(site):
    faults = site.github.faults
    faults.stale_share, faults.stale_steps, faults.stale_seconds = 0.5, 2, 100
    for key in "abc":
        site.pull.do("comment", id=key, body="Why?")
    assert {site.get("pulls/12").json()["comments"] for _ in range(30)} == {1, 2, 3}
    site.now += 101
    assert {site.get("pulls/12").json()["comments"] for _ in range(10)} == {3}


def test_a_share_of_run_lists_is_empty(site):
    site.pull.do("run", run="a", state="success")
    site.github.faults.empty_runs_share = 0.5
    assert {len(site.runs()) for _ in range(20)} == {0, 1}


def test_an_outage_hits_only_its_path(site):
    site.pull.do("outage", path="/actions/runs")
    assert [site.get(path).status_code for path in ("actions/runs", "pulls/12")] == [503, 200]
    site.pull.do("outage", path=None)
    assert site.runs() == []


def test_a_rerun_renews_every_id_and_only_its_own_times(site):
    site.pull.do("run", run="a", state="failure")
    site.pull.do("job", run="a", name="lint", state="success")
    site.pull.do("job", run="a", name="test", state="failure", annotations=["It broke."])
    (first,), before = site.runs(), site.checks()
    site.pull.do("rerun", run="a", jobs=["test"])
    (second,), after = site.runs(), site.checks()
    assert (second["id"], second["run_attempt"], second["created_at"]) == (
        first["id"],
        2,
        first["created_at"],
    )
    assert second["run_started_at"] > first["run_started_at"]
    assert all(after[name]["id"] > before[name]["id"] for name in before)
    assert after["lint"]["completed_at"] == before["lint"]["completed_at"]
    assert after["test"]["started_at"] > before["test"]["completed_at"]
    assert site.get(f"check-runs/{before['test']['id']}/annotations").json()[0]["message"] == "It broke."


def test_a_run_names_its_pull_request_unless_that_is_from_a_fork(site):
    site.pull.do("run", run="a", state="success")
    site.pull.do("run", run="b", state="success", pull=13)
    assert [run["pull_requests"][0]["number"] for run in site.runs()] == [13, 12]
    site.pull.do("fork")
    assert [run["pull_requests"] for run in site.runs()] == [[], []]


def test_a_base_has_a_tip_with_its_own_ci_and_only_main_has_rules(site):
    site.pull.do("require", contexts=["test"])
    site.pull.do("retarget", base="team/layer", stack="main")
    site.pull.do("base_job", name="test", state="failure", branch="team/layer")
    tip = site.get("branches/team%2Flayer").json()["commit"]["sha"]
    assert site.checks(tip)["test"]["conclusion"] == "failure"
    assert [(run["event"], run["conclusion"]) for run in site.runs(f"head_sha={tip}")] == [
        ("push", "failure")
    ]
    assert site.get("rules/branches/team/layer").json() == []
    assert site.get("rules/branches/main").json() != []
    site.pull.do("base_push", branch="team/layer")
    assert site.checks("team/layer") == {}


def test_an_ejection_leads_to_the_failed_job_on_the_queues_commit(site):
    site.pull.do("queue", state="removed", job="e2e")
    removal = "... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } }"
    (event,) = site.node(f"left: timelineItems(last: 1) {{ nodes {{ {removal} }} }}")["left"]["nodes"]
    (run,) = site.runs("event=merge_group")
    assert event == {"reason": "failed_checks", "beforeCommit": {"oid": run["head_sha"]}}
    assert run["head_branch"].startswith("gh-readonly-queue/main/pr-12-")
    assert (list(site.checks(run["head_sha"])), site.checks()) == (["e2e"], {})


def test_enterprise_3_12_refuses_a_whole_query_for_one_field(site):
    site.github.is_enterprise_3_12 = True
    threads = "reviewThreads(first: 1) { nodes { comments(first: 1) { nodes { fullDatabaseId } } } }"
    assert (
        list(site.ask(f"id {threads}").json()) == list(site.ask("id mergeStateStatus").json()) == ["errors"]
    )
    previewed = site.ask("mergeStateStatus", Accept="application/vnd.github.merge-info-preview+json")
    assert previewed.json() == {"data": {"nodes": [{"mergeStateStatus": "CLEAN"}]}}


def test_a_batch_that_is_too_large_times_out(site):
    site.github.faults.largest_batch = 2
    assert [site.ask("id", count).status_code for count in (2, 3)] == [200, 502]
