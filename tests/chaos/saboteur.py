"""Turns a schedule's strikes into rules of the proxies, and afterwards tells which of them really fired."""

import itertools
import signal
import threading
import time

from chaos.schedule import DECORT, KILL, KUBERNETES, OUTAGE, RESTART, TOKEN, WATCH_FAULTS
from vmflow.sandbox.access import ADMIN, OPERATOR
from vmflow.sandbox.decort.app import API_PREFIX
from vmflow.sandbox.decort.endpoints import ENDPOINTS
from vmflow.sandbox.faults import CutWatch, ExpireWatch, Hang, Reply, Reset, SilenceWatch

_WATCH_FAULTS = dict(zip(WATCH_FAULTS, (CutWatch, SilenceWatch, ExpireWatch), strict=True))


class Saboteur:
    def __init__(self, world, restart_apiserver):
        self.command = None
        """The process to kill."""
        self._world = world
        self._restart_apiserver = restart_apiserver
        self._threads = []
        self._ended = None
        arm = {TOKEN: self._expire_token, RESTART: self._restart, OUTAGE: self._drop_out, KILL: self._kill}
        # The first rule that applies hides a request from the others, so those that only count requests go first.
        strikes = sorted(world.schedule.strikes, key=lambda strike: (strike.kind == TOKEN, strike.kind in arm))
        self._evidence = [(strike, arm.get(strike.kind, self._spoil)(strike)) for strike in reversed(strikes)]

    def stand_down(self, ended):
        """Heal everything, and return the strikes that the run met."""
        self._ended = ended
        for proxy in self._world.proxies.values():
            proxy.heal()
        for thread in self._threads:
            thread.join()
        return [strike for strike, fired in self._evidence if fired()]

    def _spoil(self, strike):
        proxy, fault = self._world.proxies[strike.platform], _fault(strike)
        is_of_sort = self._of_sort(strike)

        def is_due(request):
            # Counted in the log, which also has the requests that other strikes took.
            earlier = itertools.takewhile(lambda each: each is not request, proxy.requests)
            return is_of_sort(request) and sum(map(is_of_sort, earlier)) + 1 >= strike.nth

        if strike.kind not in WATCH_FAULTS:
            rule = proxy.inject(fault, when=is_due, times=strike.times)
            return lambda: rule.hits

        def spoilt():
            return sum(request.fault is fault and request.spoilt for request in proxy.requests)

        # A watch may end before the event that was to be spoilt. Then the next one gets the fault.
        proxy.inject(fault, when=lambda request: is_due(request) and spoilt() < strike.times, times=None)
        return spoilt

    def _expire_token(self, strike):
        world = self._world
        if strike.platform == DECORT:
            self._on_cue(strike, world.cloud.expire_tokens)
            refused = world.cloud.state.guesses.bad_token_status
            return lambda: any(request.status == refused for request in world.cloud.requests)
        # As a kubelet does it: the file holds a new token by the time that the old one is refused.
        tokens = world.kube.cluster.tokens
        expired = self._on_cue(strike, lambda: world.issue_kubeconfig(tokens[OPERATOR]))
        rule = world.proxies[KUBERNETES].inject(
            Reply.kubernetes(401),
            when=lambda request: expired.is_set() and request.headers["authorization"].endswith(tokens[ADMIN]),
            times=None,
        )
        return lambda: rule.hits

    def _restart(self, strike):
        return self._on_cue(strike, lambda: self._meanwhile(self._restart_apiserver)).is_set

    def _kill(self, strike):
        def kill():
            time.sleep(strike.amount)
            self.command.kill()

        cued = self._on_cue(strike, lambda: self._meanwhile(kill))
        return lambda: cued.is_set() and self._ended.status == -signal.SIGKILL

    def _drop_out(self, strike):
        proxy, back_at = self._world.proxies[strike.platform], []
        down = self._on_cue(strike, lambda: back_at.append(time.monotonic() + strike.amount))
        first = proxy.inject(Reset(forward=strike.took_effect), when=lambda _: down.is_set())
        fault = Reply.html(strike.status) if strike.status else Reset()
        proxy.inject(fault, when=lambda _: down.is_set() and time.monotonic() < back_at[0], times=None)
        return lambda: first.hits

    def _on_cue(self, strike, action):
        """Do it while the strike's request is held. Returns an event that is set afterwards."""
        done, is_of_sort, count = threading.Event(), self._of_sort(strike), itertools.count(1)

        def watch(request):
            if is_of_sort(request) and next(count) == strike.nth:
                action()
                done.set()

        self._world.proxies[strike.platform].inject(Reset(), when=watch)  # It never applies: `watch` returns None.
        return done

    def _meanwhile(self, action):
        thread = threading.Thread(target=action)
        thread.start()
        self._threads.append(thread)

    def _of_sort(self, strike):
        log = self._world.proxies[strike.platform].requests

        def sorts(request):
            if strike.platform == DECORT:
                call = request.path.removeprefix(API_PREFIX)
                writes = call in ENDPOINTS and ENDPOINTS[call].writes
                return {"write": writes, "read": not writes, "wait": call == "compute/get"}
            writes = request.method != "GET"
            waits = request.is_watch and any(earlier.method != "GET" for earlier in log)
            return {"write": writes, "read": not (writes or request.is_watch), "watch": request.is_watch, "wait": waits}

        return lambda request: strike.sort == "any" or sorts(request)[strike.sort]


def _fault(strike):
    kind = strike.kind
    if kind in WATCH_FAULTS:
        return _WATCH_FAULTS[kind](after=strike.amount)
    if kind.startswith("reset"):
        return Reset(forward=strike.took_effect)
    if kind == "no reply":
        return Hang(forward=strike.took_effect)
    if kind == "html page":
        reply = Reply.html(strike.status)
    elif strike.platform == KUBERNETES:
        reply = Reply.kubernetes(int(kind), retry_after=1 if kind == "429" else None)
    else:
        reply = Reply(int(kind), "try again later", {"Retry-After": "1"} if kind == "429" else {})
    return Reply(reply.status, reply.body, reply.headers, forward=strike.took_effect)
