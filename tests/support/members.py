"""A site behind a login form, which can end its sessions in the ways that real sites do."""

import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qs

from tests.support.site import Answer, html, prose

PASSWORD = "s3cret-密码"
LOGOUT = '<a class=logout href="/logout">Log out</a>'


class Members:
    """`pages` has each private page's links. A stranger gets what `turn_away` answers."""

    def __init__(self, site, pages, turn_away=None, charset="utf-8"):
        self.site, self.pages, self.charset = site, pages, charset
        self.sessions, self.issued, self.posts, self.served = set(), [], [], []
        self.turn_away = turn_away or (lambda hit: self.to_login())
        self.lapse_at = ()  # after how many served pages all sessions end
        self._tokens = {}
        site.robots("")
        site.serve("/login", self._login)
        site.serve("/login?next=x", self._login)
        site.fallback = self.guarded(self._page)

    def table(self, **more):
        form = {"user": "indexer", "password": {"env": "PASSWORD"}}
        return {"url": self.site.url("/login"), "form": form, "success": "a.logout"} | more

    def to_login(self):
        # As PHP does, it gives the stranger a new session.
        cookie = f"id={secrets.token_hex(8)}; Path=/"
        return Answer(status=302, headers={"Location": "/login?next=x", "Set-Cookie": cookie})

    def form(self, token=""):
        page = (
            f"<meta charset={self.charset}><title>Log in</title>"
            "<form action=/search><input name=q></form><form method=post action=/login>"
            f"<input type=hidden name=token value={token}><input name=user>"
            "<input type=password name=password><button name=go value=登录>Log in</button></form>"
        )
        return Answer(page.encode(self.charset))

    def guarded(self, route):
        return lambda hit: route(hit) if _session(hit) in self.sessions else self.turn_away(hit)

    def _page(self, hit):
        if hit.path not in self.pages:
            return Answer("not found", 404)
        self.served.append(hit.path)
        if len(self.served) in self.lapse_at:
            self.sessions.clear()
        return Answer(html(prose(hit.path), *self.pages[hit.path]) + LOGOUT)

    def _login(self, hit):
        if hit.method == "POST":
            sent = parse_qs(hit.body.decode(), encoding=self.charset)
            self.posts.append(sent)
            wanted = {"user": "indexer", "password": PASSWORD, "go": "登录"}
            wanted["token"] = self._tokens.pop(_session(hit), None)
            if sent == {name: [value] for name, value in wanted.items()}:
                self.issued.append(session := secrets.token_hex(8))
                self.sessions.add(session)
                cookie = f"id={session}; Path=/; HttpOnly"
                return Answer(status=303, headers={"Location": "/", "Set-Cookie": cookie})
        visitor = secrets.token_hex(8)
        answer = self.form(self._tokens.setdefault(visitor, secrets.token_hex(8)))
        answer.headers = {"Set-Cookie": f"id={visitor}; Path=/"}
        return answer


def _session(hit):
    cookie = SimpleCookie(hit.headers["Cookie"] or "").get("id")
    return cookie and cookie.value


def tree(size, fanout=3):
    paths = ["/", *(f"/page/{n}" for n in range(1, size))]
    return {path: paths[n * fanout + 1 : (n + 1) * fanout + 1] for n, path in enumerate(paths)}
