import time

import pytest

from t3poll.service.list import list_watches
from t3poll.simulator.server import LoopbackServer, Response, json_response
from t3poll.support import web
from t3poll.support.errors import T3pollError
from tests.world import comment, green, job, only, op, run, running

HTML = Response(502, b"<html>Bad gateway</html>")


def always(world, response, ending=""):
    world.github.intercept = lambda request, answer: (
        response if request.path.endswith(ending) else answer(request)
    )


@pytest.mark.parametrize(
    ("response", "says"),
    [
        (json_response({"message": "Bad credentials"}, 401), "refuses the token in GH_TOKEN"),
        (json_response({"message": "Not Found"}, 404), "no such pull request"),
        (json_response({}, 403, {"X-GitHub-SSO": "required; url=https://github.com/sso"}), "SSO"),
        (json_response({"message": "Resource not accessible by integration"}, 403), "forbids the token"),
        (json_response({}, 403, {"X-RateLimit-Remaining": "0"}), "its rate limit"),
        (json_response({}, 429, {"Retry-After": "30"}), "secondary rate limit"),
        (HTML, "answered 502"),
        (Response(200, b"<html>Sign in</html>"), "not whole JSON"),
        (json_response({"unexpected": True}), "not the Pull"),
        (None, "No answer"),
    ],
)
@pytest.mark.over_http
def test_each_refusal_has_its_own_message_and_stores_nothing(world, home, response, says):
    always(world, response)
    with pytest.raises(T3pollError, match=says):
        world.watch()
    assert list_watches()["watches"] == []
    assert not list(home.glob("github/*"))


def test_missing_token_names_the_mend(world, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    with pytest.raises(T3pollError, match=r"No GitHub token.*gh auth login.*GH_TOKEN"):
        world.watch()


@pytest.mark.parametrize(
    "ending", ["/check-runs", "/status", "/actions/runs", "/reviews", "/issues/12/comments"]
)
@pytest.mark.parametrize(
    "response", [HTML, Response(200, b'[{"id": 1'), json_response({}, 404), json_response({}, 403)]
)
def test_failed_read_is_unknown_not_empty(world, ending, response):
    world.pull.apply(*running("test"), op("status", context="ci", state="pending"), comment("old"))
    world.watch()
    always(world, response, ending)
    meanwhile = world.step(*green(), op("status", context="ci", state="success"), seconds=40)
    assert "cannot be read" in list_watches()["watches"][0]["error"]
    assert ("CI passed" in "".join(meanwhile)) == (ending in ("/reviews", "/issues/12/comments"))
    assert ("Ready to merge" in "".join(meanwhile)) == (ending == "/issues/12/comments")
    world.github.intercept = None
    wakes = [*meanwhile, *world.run(120)]
    assert "".join(wakes).count("- CI passed") == 1
    assert "Ready to merge" in wakes[-1]
    assert "alice" not in "".join(wakes)
    assert list_watches()["watches"][0]["error"] is None


def test_checks_missing_on_a_new_head_are_unknown_not_forbidden(world):
    world.watch()
    always(world, json_response({}, 404), "/check-runs")
    assert world.step(op("push"), *green(), op("check", app="scanner", name="scan", state="failure")) == []
    world.github.intercept = None
    assert "CI failed" in only(world.run(120))


def test_deleted_base_branch_does_not_hide_the_end(world):
    world.watch()
    always(world, json_response({}, 404), "/branches/main")
    assert "Closed" in only(world.step(op("push"), op("close")))


@pytest.mark.parametrize(
    ("response", "seconds"),
    [
        (json_response({}, 429, {"Retry-After": "300"}), 300),
        (json_response({}, 429), 60),
        (json_response({"message": "You have exceeded a secondary rate limit."}, 403), 60),
    ],
)
def test_refusal_stops_every_request_on_the_token(world, response, seconds):
    other = world.github.add_pull(13)
    world.watch(interval=10)
    world.watch(other, interval=10)
    always(world, response)
    before = len(world.github.served)
    world.run(11)
    world.github.intercept = None
    with pytest.raises(T3pollError, match="rate limit"):
        world.watch(world.github.add_pull(14))
    assert "alice" in only(world.step(comment("c"), seconds=seconds + 5))
    refused, following = world.github.served[before : before + 2]
    assert following.at - refused.at >= seconds


def test_primary_limit_waits_for_its_reset(world):
    world.watch()
    world.github.spent_this_hour["core"] = 5000
    before = len(world.github.served)
    assert world.step(comment("c"), seconds=3590) == []
    assert len(world.requests_since(before)) == 1
    assert "alice" in only(world.run(20))


def test_bad_token_is_not_tried_again_and_again(world):
    for number in range(20, 26):
        world.watch(world.github.add_pull(number), interval=5)
    world.github.tokens.clear()
    before = len(world.github.served)
    world.run(600)
    assert len(world.requests_since(before)) <= 9


@pytest.mark.parametrize("kind", ["RATE_LIMITED", "RATE_LIMIT"])
def test_graphql_limit_inside_a_200_leaves_rest_working(world, kind):
    world.watch()
    always(
        world, json_response({"errors": [{"type": kind, "message": "API rate limit exceeded"}]}), "/graphql"
    )
    before = len(world.github.served)
    assert "alice" in only(world.step(comment("c")))
    assert world.requests_since(before).count("/graphql") == 1


def test_token_follows_no_redirect_or_link_to_another_host(world):
    seen = []
    elsewhere = LoopbackServer(lambda request: seen.append(request))
    world.callback(elsewhere.close)
    always(world, Response(301, headers={"Location": f"{elsewhere.url}/repositories/1/pulls/12"}))
    with pytest.raises(T3pollError, match="another host"):
        world.watch()

    def link_elsewhere(request, answer):
        response = answer(request)
        response.headers["Link"] = f'<{elsewhere.url}/x?page=2>; rel="next"'
        return response

    world.github.intercept = link_elsewhere
    world.pull.do("comments", count=120, by="alice")
    assert world.watch()["current"]["feedback"]["comments"] == 120
    with pytest.raises(T3pollError, match="not a GitHub host that you have named"):
        world.watch(text=f"https://127.0.0.1:{elsewhere.server_port}/acme/widgets/pull/12")
    assert seen == []


def test_rename_is_remembered(world):
    world.watch()
    world.step(op("rename", to="acme/gadgets"))
    world.run(60)
    points = world.github.points.total()
    world.run(600)
    assert world.github.points.total() == points


def test_change_between_two_requests_is_not_judged_half_seen(world):
    world.pull.apply(*running("test"))
    world.watch()

    def replace_run_after_checks_were_read(request, answer):
        response = answer(request)
        if request.path.endswith("/pulls/12") and len(world.pull.commits) == 1:
            world.pull.apply(job("test", "failure"), run("cancelled"), op("push"))
        return response

    world.github.intercept = replace_run_after_checks_were_read
    assert world.run(60) == []


def test_lagging_server_repeats_nothing(world):
    world.pull.apply(run("failure"), job("test", "failure"), comment("c", body="Before."))
    world.watch()
    stale = {}

    def record(request, answer):
        del request.headers["If-None-Match"]
        return stale.setdefault(request.path, answer(request))

    world.github.intercept = record
    world.run(61)
    for change, wakes in ((comment("c", body="After."), 1), (op("push"), 0)):
        world.github.intercept = None
        assert len(world.step(change)) == wakes
        world.github.intercept = lambda request, answer: stale.get(request.path) or answer(request)
        assert world.step() == []
        world.github.intercept = None
        assert world.step() == []


def test_reply_that_drips_for_ever_is_cut_at_the_deadline():
    def drip_headers(request):
        request.connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for piece in drip():
            request.connection.sendall(piece)

    def drip():
        while True:
            yield b" a"
            time.sleep(0.02)

    for handler in (drip_headers, lambda request: Response(200, drip())):
        server = LoopbackServer(handler)
        with pytest.raises(web.NoAnswer, match=r"over 0\.2 s"):
            web.Web().fetch("GET", server.url, deadline=0.2)
        server.close()


def test_oversized_list_is_refused_at_once(world):
    always(
        world,
        json_response(
            {
                "total_count": 10**6,
                "check_runs": [{"id": n, "name": "a", "status": "queued"} for n in range(100)],
            }
        ),
        "/check-runs",
    )
    with pytest.raises(T3pollError, match="over 40,000 entries"):
        world.watch()


@pytest.mark.parametrize("ending", ["/actions/runs", "/check-runs"])
@pytest.mark.parametrize("result", ["success", "failure"])
def test_ci_list_that_lags_for_one_poll_repeats_nothing(world, ending, result):
    stale = {}

    def record(request, answer):
        del request.headers["If-None-Match"]
        return stale.setdefault(request.path, answer(request))

    world.pull.apply(*running("test"))
    world.github.intercept = record
    world.watch()
    world.github.intercept = None
    only(world.step(job("test", result), run(result)))
    old = next(response for path, response in stale.items() if path.endswith(ending))
    for lagging in (old, json_response({"total_count": 0, "workflow_runs": [], "check_runs": []})):
        always(world, lagging, ending)
        assert world.run(10) == []
        world.github.intercept = None
        assert world.run(40) == []


def test_graphql_that_knows_nothing_is_not_paid_for_at_every_poll(world):
    always(world, json_response({"data": {"nodes": [None]}, "errors": [{"type": "FORBIDDEN"}]}), "/graphql")
    world.watch()
    world.run(590)
    assert world.requests_since(0).count("/graphql") == 1
