"""Which proxies a request may go through, and whom to blame when it fails."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from streamspider.frontier.versioned_rules import VersionedRules
from streamspider.processing.notices import Notices
from streamspider.processing.sending.outgoing import Outgoing
from streamspider.rules.env import Env
from streamspider.transports.proxies import ProxyPools, redact

MOST_SUSPECTS = 5
_NOBODY = -1  # among a URL's suspects: a failure that no proxy is blamed for


def proxies_for(
    out: Outgoing, versioned: VersionedRules, fallback: tuple[str, ...]
) -> tuple[str | Env, ...]:
    """`fallback` is for a pattern with no list of its own. With none, the request goes direct."""
    rule, rules = out.rule, out.rules
    for number in (given := out.entry.payload.proxy_rule):
        rule = versioned.rule_numbered(number) or rule
    if (proxies := rule.policy.proxies or fallback) or given or out.side:
        return proxies
    if rule.key != rules.default.key or rules.whitelists_seed_hosts:
        return ()
    # No pattern names this URL (a seed's sitemap, say), so none has chosen to send it direct.
    return next((each.policy.proxies for each in rules.patterns if each.policy.proxies), ())


@dataclass
class Proxying:
    """A ban may be the proxy's doing or the site's, so the URL carries its `suspects` on.

    If it works through another proxy, they rest. If it works nowhere, it is `banned`: that is the
    site's own answer, and no proxy rests for it. `proxy_failed` says to send the request again,
    which is done only if it `may_repeat`.
    """

    pools: ProxyPools
    _notices: Notices
    _most_suspects: int = MOST_SUSPECTS

    def choose(self, out: Outgoing, proxies: tuple[str, ...]) -> str | None:
        """None if no proxy is alive."""
        out.proxies, out.proxy = proxies, self.pools.choose(proxies, out.entry.payload.suspects)
        return out.proxy

    def judge_response(
        self, out: Outgoing, url: str, status: int, is_ban: Callable[[], bool], may_repeat: bool
    ) -> None:
        assert out.proxy
        if status == 407 and url.startswith("http:"):
            self.rest(out, f"the proxy {redact(out.proxy)} wants other credentials (407)")
        elif is_ban():
            self.try_another(out, may_repeat)
        else:
            self.pools.mark_good(out.proxy, out.entry.payload.suspects)
            out.entry.payload = out.entry.payload._replace(suspects=(), banned=False)

    def rest(self, out: Outgoing, error: str) -> None:
        """For a failure that is surely the proxy's."""
        assert out.proxy
        out.proxy_failed = True
        self.pools.mark_dead(out.proxy)
        text = "Resting a proxy, to try it again later: %s"
        self._notices.tell("proxy", out.proxy, logging.WARNING, text, error)

    def try_another(self, out: Outgoing, may_repeat: bool, is_suspect: bool = True) -> None:
        assert out.proxy
        entry, suspect = out.entry, self.pools.mark_suspect(out.proxy) if is_suspect else _NOBODY
        most = self._most_suspects if may_repeat and not entry.payload.banned else 0
        suspects = [*entry.payload.suspects, suspect]
        if len(suspects) <= most and self.pools.has_other(out.proxies, suspects):
            entry.payload, out.proxy_failed = entry.payload._replace(suspects=suspects), True
        else:
            entry.payload = entry.payload._replace(suspects=(), banned=True)
