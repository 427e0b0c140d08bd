"""T3 and GitHub fail."""

import time

from t3poll.simulator.server import Response, json_response


def t3_down_for_an_hour(trial):
    trial.watch()
    trial.with_movable_clock()
    trial.t3.stop()
    for minute in range(0, 60, 3):
        if minute % 15 == 0:
            trial.post()
        trial.move_clock(180)
        time.sleep(0.3)
    assert trial.run("list")["watches"][0]["deliveryStatus"]
    trial.t3.start()
    trial.move_clock(60)  # The longest wait between two tries.
    trial.remarks.append("the hour passes on a moved clock")


def t3_misbehaves(trial):
    trial.watch()
    for fault in ("accept_without_answer", "accept_then_fail", "drop", "fail", "html", "reject"):
        trial.t3.inject(fault)
        trial.post()
        trial.wait(lambda: not trial.t3.faults, fault)
        trial.post()
        trial.drain()


def t3_restarts_and_upgrades(trial):
    trial.watch()
    for restart in (trial.t3.start, trial.t3.upgrade):
        trial.t3.inject("accept_without_answer")
        trial.post()
        trial.delivered()
        trial.t3.stop()
        trial.post()
        restart()
        trial.drain()


def github_refuses(trial):
    graphql_limit = json_response({"errors": [{"type": "RATE_LIMIT", "message": "API rate limit exceeded"}]})
    refusals = [
        ("", json_response({"message": "Bad credentials"}, 401), 10),
        ("", json_response({"message": "Forbidden"}, 403), 0),
        ("", json_response({}, 429, {"Retry-After": "120"}), 120),
        ("", json_response({}, 429), 60),
        ("/graphql", graphql_limit, 0),
        ("/comments", Response(502, b"<html>Bad gateway</html>"), 0),
        ("/comments", Response(200, [b'[{"id": 1, "bo'], {"Content-Length": "900"}), 0),
        ("/comments", Response(200, [b'[{"id": 1, "bo']), 0),
    ]
    other = trial.github.add_pull(13)
    trial.watch(None, "--interval", "2")
    trial.watch(other, "--interval", "2")
    trial.with_movable_clock()
    for ending, refusal, stop in refusals:
        refused = []

        def refuse_once(request, answer, ending=ending, refusal=refusal, refused=refused):
            if refused or not request.path.endswith(ending):
                return answer(request)
            refused.append(time.time() + trial.offset)
            return refusal

        trial.github.intercept = refuse_once
        trial.post()
        trial.wait(lambda refused=refused: refused, "the refusal")
        if stop:
            time.sleep(0.5)  # For requests that were already on their way.
            served = len(trial.github.served)
            trial.move_clock(stop - 8)
            time.sleep(1.5)
            assert "GitHub" in trial.refusal("status", other.url).replace("github.com", "GitHub")
            assert len(trial.github.served) == served, "a request was made during a refusal"
        trial.move_clock(120)
        trial.post(other)
        trial.delivered()


def github_drips(trial):
    def drip():
        while True:
            yield b" "
            time.sleep(0.5)

    hung = [trial.another() for _ in range(4)]
    trial.watch()
    waiting = {f"/pulls/{pull.number}" for pull in hung}

    def hang_once(request, answer):
        path = request.path.partition("/widgets")[2]
        if path not in waiting:
            return answer(request)
        waiting.remove(path)
        return Response(200, drip())

    trial.github.intercept = hang_once
    time.sleep(2)
    began = time.monotonic()
    trial.post()
    trial.delivered()
    delay = time.monotonic() - began
    assert delay < 10, "hung pull requests delayed another"
    for pull in hung:
        trial.post(pull)
    trial.remarks.append(f"a wake took {delay:.1f} s beside {len(hung) - len(waiting)} hung pull requests")


def token_changes(trial):
    hosts = trial.folder / ".config" / "gh" / "hosts.yml"
    hosts.parent.mkdir(parents=True)
    hosts.write_text(f"github.com: {{oauth_token: {trial.github.token}}}")
    trial.watch(GH_TOKEN=None)
    from_environment = trial.another()
    trial.post()
    trial.delivered()  # The consumer has the first token in hand.
    trial.github.tokens = {"gho_second", "ghp_third"}
    hosts.write_text("github.com: {oauth_token: gho_second}")
    trial.post()
    trial.delivered()
    trial.post(from_environment)
    trial.wait(lambda: not trial.run("list", GH_TOKEN="ghp_third") or not trial.lost(), "the new token")
