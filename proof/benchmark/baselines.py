"""Two other ways to watch, both with the real `gh`, which reaches the simulator through a Unix socket."""

import json
import shutil
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

from proof.benchmark.measuring import timed
from t3poll.simulator.github import rest
from t3poll.simulator.server import json_response
from tests.relay import relay


class Gh:
    def __init__(self, stage):
        self.pulls = {}
        self.queries = 0
        self._stage = stage
        path = stage.folder / "github.sock"
        (stage.folder / "config.yml").write_text(f"http_unix_socket: {path}\n")
        self._environment = {"HOME": str(stage.folder), "GH_CONFIG_DIR": str(stage.folder)}
        self._environment |= {"GH_TOKEN": stage.github.token, "GH_NO_UPDATE_NOTIFIER": "1"}
        self._gh = shutil.which("gh")
        listener = socketserver.ThreadingUnixStreamServer(str(path), self._relay)
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        stage.callback(listener.shutdown)
        stage.github.intercept = self._answer_checks_query

    def six_calls(self, pull):
        """One poll as the TypeScript t3poll makes it. Returns whether CI has failed, and the CPU time."""

        def api(path):
            command = [self._gh, "api", "--paginate", f"repos/{pull.repository.name}/{path}?per_page=100"]
            _, cpu, out = timed(command, self._environment)
            return json.loads(out), cpu

        first, cpu = api(f"pulls/{pull.number}")
        lists = [
            f"pulls/{pull.number}/reviews",
            f"pulls/{pull.number}/comments",
            f"issues/{pull.number}/comments",
        ]
        lists += [f"commits/{first['head']['sha']}/{name}" for name in ("statuses", "check-runs")]
        with ThreadPoolExecutor(5) as pool:
            answers = list(pool.map(api, lists))
        failed = any(check["conclusion"] == "failure" for check in answers[-1][0]["check_runs"])
        return failed, cpu + sum(cpu for _, cpu in answers)

    def poll_until_failure(self, pull):
        while not self.six_calls(pull)[0]:
            time.sleep(60)

    def watch_checks(self, pull):
        self.pulls[pull.number] = pull
        command = [self._gh, "pr", "checks", pull.url, "--watch"]
        return self._stage.enter_context(
            subprocess.Popen(command, env=self._environment, stdout=subprocess.DEVNULL)
        )

    def _relay(self, near, *_):
        with suppress(OSError):
            relay(near, urlsplit(self._stage.github.url).port)

    def _answer_checks_query(self, request, answer):
        if request.path != "/graphql":
            return answer(request)
        self.queries += 1
        variables = json.loads(request.body).get("variables") or {}
        pull = self.pulls[int(variables.get("pr_number") or variables["id"])]
        checks = [rest.progress(check) | {"name": check["name"]} for check, _ in pull.head.check_runs()]
        nodes = [
            {
                "__typename": "CheckRun",
                "name": c["name"],
                "status": c["status"].upper(),
                "conclusion": (c["conclusion"] or "").upper(),
            }
            for c in checks
        ]
        rollup = {"nodes": [{"commit": {"statusCheckRollup": {"contexts": {"nodes": nodes}}}}]}
        found = {"id": str(pull.number), "number": pull.number, "headRefName": pull.branch}
        return json_response(
            {"data": {"repository": {"pullRequest": found}, "node": {"statusCheckRollup": rollup}}}
        )
