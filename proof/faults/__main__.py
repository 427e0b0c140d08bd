"""Faults, against an installed t3poll with real processes: each piece of news must arrive exactly once."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from proof.faults.safeguards import SAFEGUARDS, Safeguard
from proof.sandbox import enter, options
from tests.faults import clients, crashes, servers
from tests.faults.trial import Outcome, Product, try_case

CASES = (
    crashes.random_kills,
    clients.watch_against_exit,
    crashes.kills_at_each_boundary,
    crashes.queue_file_lost,
    crashes.full_disk,
    crashes.locked_ledger,
    servers.t3_down_for_an_hour,
    servers.t3_misbehaves,
    servers.t3_restarts_and_upgrades,
    servers.github_refuses,
    servers.github_drips,
    servers.token_changes,
    clients.sleep_and_clock_set_back,
    clients.daylight_saving_and_time_zones,
    clients.concurrent_watches,
    clients.stop_against_delivery,
    clients.clients_with_different_environments,
    clients.upgrade,
)


def check_names(product: Product) -> None:
    """A case that fails because a name is gone has shown nothing."""
    names = {each.name for each in SAFEGUARDS} | {place.split()[1] for place in crashes.BOUNDARIES.values()}
    resolve = "import pkgutil, sys; [pkgutil.resolve_name(name) for name in sys.argv[1:]]"
    answer = subprocess.run([product.python, "-I", "-c", resolve, *names], capture_output=True, text=True)
    if answer.returncode:
        sys.exit(f"The fault run names what the product no longer has. {answer.stderr.splitlines()[-1]}")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the kills and races")
    parser.add_argument("--only", default="", help="part of a case's name or a safeguard's claim")
    parser.add_argument("--without-safeguards", action="store_true", help="show that the run can fail")
    given = parser.parse_args()
    sandbox = enter(given.t3poll, tools=("mount", "umount"))
    product = Product.installed_as(sandbox.t3poll)
    check_names(product)

    def folder() -> Path:
        return Path(tempfile.mkdtemp(dir=sandbox.scratch))

    def with_safeguards(case, protocol: int) -> Outcome:
        outcome = try_case(case, folder(), product, protocol, given.seed * 10 + protocol, scale=given.scale)
        print(f"{'ok    ' if outcome.held else 'FAILED'}  {case.__name__}, protocol {protocol}: {outcome}")
        return outcome

    def fails_without(safeguard: Safeguard) -> bool:
        complaint = folder() / "complaint"
        altered = safeguard.taken_out_of(product, folder(), complaint)
        outcome = try_case(safeguard.case, folder(), altered, 1, given.seed, scale=given.scale, patience=35)
        if complaint.exists() or "Traceback" in str(outcome):
            why = complaint.read_text() if complaint.exists() else outcome
            print(f"BROKEN  without: {safeguard.claim}: the tampering no longer fits. {why}")
            return False
        print(f"{'UNSEEN' if outcome.held else 'caught'}  without: {safeguard.claim}: {outcome}")
        return not outcome.held

    with ThreadPoolExecutor(3) as pool:
        if given.without_safeguards:
            caught = list(pool.map(fails_without, [each for each in SAFEGUARDS if given.only in each.claim]))
            print(f"The run failed for {sum(caught)} of {len(caught)} safeguards taken out.")
            sys.exit(not (caught and all(caught)))
        chosen = [(case, protocol) for case in CASES if given.only in case.__name__ for protocol in (1, 2)]
        outcomes = list(pool.map(lambda pair: with_safeguards(*pair), chosen))
    totals = [sum(getattr(outcome, name) for outcome in outcomes) for name in ("posted", "lost", "repeated")]
    print("Seed {}: {} pieces of news, {} lost, {} repeated.".format(given.seed, *totals))
    sys.exit(not outcomes or not all(outcome.held for outcome in outcomes))


main()
