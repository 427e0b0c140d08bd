"""Three other ways to watch, all with the real `gh`, which reaches the simulator through a Unix socket."""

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


class _Listener(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 256


class Gh:
    def __init__(self, stage):
        self.pulls = {}
        self.runs = {}
        self._stage = stage
        path = stage.folder / "github.sock"
        (stage.folder / "config.yml").write_text(f"http_unix_socket: {path}\n")
        self._environment = {"HOME": str(stage.folder), "GH_CONFIG_DIR": str(stage.folder)}
        self._environment |= {"GH_TOKEN": stage.github.token, "GH_NO_UPDATE_NOTIFIER": "1"}
        self._gh = shutil.which("gh")
        listener = _Listener(str(path), self._relay)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        stage.callback(listener.shutdown)
        stage.github.intercept = self._answer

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
        return time.time()

    def watch_checks(self, pull):
        self.pulls[pull.number] = pull
        return self._start("pr", "checks", pull.url, "--watch")

    def watch_run(self, pull):
        (run,) = pull.head.runs.values()
        self.runs[str(run["id"])] = pull, run
        return self._start("run", "watch", str(run["id"]), "--repo", pull.repository.name, "--exit-status")

    def _start(self, *arguments):
        process = subprocess.Popen([self._gh, *arguments], env=self._environment, stdout=subprocess.DEVNULL)
        self._stage.enter_context(process)
        self._stage.callback(process.kill)
        return process

    def _relay(self, near, *_):
        with suppress(OSError):
            relay(near, urlsplit(self._stage.github.url).port)

    def _answer(self, request, answer):
        """What only `gh` asks for is not in the simulator."""
        match request.path.split("/"):
            case ["", "graphql"]:
                found = self._query(json.loads(request.body).get("variables") or {})
            case [*_, "actions", "runs", run_id]:
                pull, run = self.runs[run_id]
                found = rest.workflow_run(pull.repository, pull.head, run, [])
                found["jobs_url"] = f"https://api.github.com{request.path}/jobs"
            case [*_, "actions", "workflows", _]:
                found = {"name": "CI"}
            case _:
                return answer(request)
        self._stage.github.points["asked by gh"] += 1
        return json_response(found if request.path != "/graphql" else {"data": found})

    def _query(self, variables):
        if "headRefName" in variables:  # `gh run watch` looks for its pull request once.
            return {"repository": {"pullRequests": {"nodes": []}}}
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
        return {"repository": {"pullRequest": found}, "node": {"statusCheckRollup": rollup}}
