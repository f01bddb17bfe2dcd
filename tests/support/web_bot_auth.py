"""Cloudflare's verifier of Web Bot Auth, from npm. It shares no code with the signer."""

import json
import subprocess

from tests.support import npm
from tests.support.system import require_program

_PACKAGES = ("web-bot-auth@0.1.3", "http-message-sig@0.2.0")
_SCRIPT = """
import { readFileSync } from "node:fs";
import { verifierFromJWK } from "web-bot-auth/crypto";
import { helpers, jwkToKeyID, verify } from "web-bot-auth";

const { key, requests } = JSON.parse(readFileSync(0));
const verifier = await verifierFromJWK(key);
const id = await jwkToKeyID(key, helpers.WEBCRYPTO_SHA256, helpers.BASE64URL_DECODE);
const verdicts = [];
for (const { url, headers } of requests) {
  const checking = verify(new Request(url, { headers }), (data, signature, parameters) => {
    if (parameters.keyid !== id) throw new Error("another key");
    return verifier(data, signature, parameters);
  });
  verdicts.push(await checking.then(() => "valid", (error) => error.message));
}
console.log(JSON.stringify(verdicts));
"""


class Verifier:
    def __init__(self, folder):
        self._folder, self._node = folder, require_program("node", package="nodejs")
        npm.install(folder, *_PACKAGES)
        (folder / "verify.mjs").write_text(_SCRIPT)

    def verdicts(self, key, requests):
        """For each (url, headers): "valid", or why not. `key` is a JWK."""
        given = [{"url": url, "headers": list(headers.items())} for url, headers in requests]
        text = json.dumps({"key": key, "requests": given})
        command = [self._node, self._folder / "verify.mjs"]
        return json.loads(subprocess.check_output(command, input=text, text=True))
