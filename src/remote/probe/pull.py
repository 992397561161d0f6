"""The agent's question `pull`: calls a registry as containerd will, as far as an image's manifest.

The question is JSON in base64, and the answer a word that says how it went, with the details after it. This stands
before agent.py, so Python 2.7 must be able to parse it; it imports only once it is asked.
"""

# The oldest Python has no f-strings or `removesuffix`, and some imports serve only the type comments.
# ruff: noqa: UP031, FURB188, F401

MYPY = False
if MYPY:
    import http.client
    import ssl
    from typing import Any

PULL_SECONDS = 8
MANIFESTS = (
    "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)
REDIRECTS = (301, 302, 303, 307, 308)
REFUSALS = (401, 403)
X509_STRICT = 0x20
X509_PARTIAL_CHAIN = 0x80000
# OpenSSL's reasons that come down to an issuer that is not trusted.
UNKNOWN_ISSUER = (2, 7, 18, 19, 20, 21)


class Verdict(Exception):
    """Ends the handshake with this answer. An empty one says that there is no telling."""


def pull(encoded):
    # type: (str) -> str
    import base64
    import json

    asked = json.loads(base64.b64decode(encoded).decode())
    try:
        trusted = authorities_of(asked)
        if asked["api"] is None or has_own_settings(asked):
            return "untried"
        return shake_hands(asked, trusted)
    except Verdict as verdict:
        return " ".join(str(verdict).split())


def authorities_of(asked):
    # type: (dict[str, Any]) -> list[str]
    """The text of each file that is trusted beside the system's."""
    texts = []
    for authority in asked["authorities"]:
        if authority["text"] is not None:
            texts.append(authority["text"])
        if authority["path"] is None:
            continue
        try:
            texts.append(text_of(authority["path"]))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            if authority["text"] is None:
                raise Verdict("no_ca " + authority["path"])
            continue
        if "-----BEGIN CERTIFICATE-----" not in texts[-1]:
            raise Verdict("bad_ca " + authority["path"])
    return texts


def text_of(path):
    # type: (str) -> str
    with open(path, encoding="ascii", errors="ignore") as file:
        return file.read()


def has_own_settings(asked):
    # type: (dict[str, Any]) -> bool
    """Whether containerd has a folder of the user's for a registry that the config says nothing of."""
    import os

    name = asked["registry"]
    folders = [name, name.replace(":", "_") + "_", "_default"]
    return asked["is_left_to_host"] and any(os.path.isdir("/etc/containerd/certs.d/" + own) for own in folders)


def shake_hands(asked, trusted):
    # type: (dict[str, Any], list[str]) -> str
    import http.client
    import ssl

    client = RegistryClient(asked, trusted)
    try:
        if not asked["is_thorough"] and client.connects_directly():
            return "ok"
        for image in asked["images"]:
            client.find(image)
        if not asked["images"]:
            client.log_in()
    except (ssl.SSLError, ssl.CertificateError) as error:
        if getattr(error, "verify_code", None) in UNKNOWN_ISSUER:
            return "unknown_authority" if client.knows_all_authorities else "untried"
        raise Verdict("failed %s" % (getattr(error, "verify_message", None) or getattr(error, "reason", error)))
    except OSError as error:
        # Its own text may quote the proxy's URL, password and all.
        if str(error).startswith("Tunnel connection failed"):
            return "failed the proxy answered " + str(error).split()[3]
        return "failed " + (error.strerror or ("timed out" if "timed out" in str(error) else type(error).__name__))
    except http.client.HTTPException as error:
        return "failed " + type(error).__name__
    return "ok"


def environment_of_containerd():
    # type: () -> dict[str, str]
    """What a unit of the user's gives it, such as a proxy."""
    import shlex
    import subprocess

    try:
        command = ["systemctl", "show", "--value", "-p", "Environment", "containerd.service"]
        words = shlex.split(subprocess.check_output(command, stderr=subprocess.DEVNULL).decode())
    except (OSError, ValueError, subprocess.CalledProcessError):
        return {}
    return {word.partition("=")[0].lower(): word.partition("=")[2] for word in words}


def is_unproxied(host, port, exclusions):
    # type: (str, int, str) -> bool
    """By Go's rules, which unlike Python's know ranges and never send loopback to a proxy."""
    import ipaddress

    for rule in ["localhost", "127.0.0.0/8", "::1"] + exclusions.lower().replace(" ", "").split(","):
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(rule, strict=False):
                return True
        except ValueError:
            pass
        name = rule[: -len(":%d" % port)] if rule.endswith(":%d" % port) else rule
        if rule == "*" or (name and (host == name.strip("[]") or host.endswith("." + name.lstrip("*.")))):
            return True
    return False


def basic(username, password):
    # type: (str, str) -> str
    import base64

    return "Basic " + base64.b64encode((username + ":" + password).encode()).decode()


class RegistryClient:
    """A login goes only to the registry's own server, and to where that sends us for a token."""

    def __init__(self, asked, trusted):
        # type: (dict[str, Any], list[str]) -> None
        self.asked = asked
        self.environment = environment_of_containerd()
        self.environment.update(asked["environment"])
        self.login = basic(*asked["login"]) if asked["login"] else ""
        self.trusted = trusted
        self.knows_all_authorities = True
        self.context = None  # type: ssl.SSLContext | None

    def tls(self):
        # type: () -> ssl.SSLContext
        """As lenient as Go: any certificate in a trusted file will do, whatever extensions it lacks."""
        import glob
        import os
        import ssl

        if self.context:
            return self.context
        context = ssl.create_default_context()
        context.verify_flags = ssl.VerifyFlags(context.verify_flags & ~X509_STRICT | X509_PARTIAL_CHAIN)
        # Go, on the other hand, takes a server's name only from the list of its names.
        if getattr(ssl, "HAS_NEVER_CHECK_COMMON_NAME", False):
            context.hostname_checks_common_name = False
        if self.asked["skips_verification"]:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        system = glob.glob("/etc/ssl/certs/*") + glob.glob("/etc/pki/tls/certs/*")
        # The links lead to what the default context has already.
        files = [path for path in system if os.path.isfile(path) and not os.path.islink(path)]
        for text in self.trusted + [text_of(path) for path in files if os.access(path, os.R_OK)]:
            try:
                context.load_verify_locations(cadata=text.encode("ascii", "ignore").decode())
            except (ssl.SSLError, ValueError):
                pass  # containerd passes over what is no certificate, too
        # An install brings the usual authorities to a host that has none.
        is_encrypted = any(text.startswith("$ANSIBLE_VAULT") for text in self.trusted)
        self.knows_all_authorities = bool(system or self.trusted) and not is_encrypted
        self.context = context
        return context

    def proxy_for(self, url):
        # type: (str) -> str
        from urllib.parse import urlsplit

        parts = urlsplit(url)
        proxy = self.environment.get(parts.scheme + "_proxy", "")
        port = parts.port or (443 if parts.scheme == "https" else 80)
        if not proxy or is_unproxied(parts.hostname or "", port, self.environment.get("no_proxy", "")):
            return ""
        return proxy if "://" in proxy else "http://" + proxy

    def connects_directly(self):
        # type: () -> bool
        import socket
        from urllib.parse import urlsplit

        if self.proxy_for(self.asked["api"]):
            return False
        parts = urlsplit(self.asked["api"])
        port = parts.port or (443 if parts.scheme == "https" else 80)
        socket.create_connection((parts.hostname, port), PULL_SECONDS).close()
        return True

    def send(self, method, url, headers):
        # type: (str, str, dict[str, str]) -> http.client.HTTPResponse
        import http.client
        from urllib.parse import unquote, urlsplit

        parts = urlsplit(url)
        proxy = urlsplit(self.proxy_for(url))
        if parts.scheme not in ("http", "https") or proxy.scheme not in ("", "http"):
            raise Verdict("untried")
        server = "%s:%d" % (proxy.hostname, proxy.port or 80) if proxy.hostname else parts.netloc
        for_proxy = {}
        if proxy.username:
            for_proxy["Proxy-Authorization"] = basic(unquote(proxy.username), unquote(proxy.password or ""))
        target = parts.path + ("?" + parts.query if parts.query else "")
        connection = http.client.HTTPConnection(server, timeout=PULL_SECONDS)
        if parts.scheme == "https":
            connection = http.client.HTTPSConnection(server, timeout=PULL_SECONDS, context=self.tls())
            if proxy.hostname:
                connection.set_tunnel(parts.netloc, headers=for_proxy)
        elif proxy.hostname:
            target, headers = url, dict(headers, **for_proxy)
        connection.request(method, target or "/", headers=dict(headers, Connection="close"))
        return connection.getresponse()

    def follow(self, method, url, headers):
        # type: (str, str, dict[str, str]) -> tuple[http.client.HTTPResponse, str]
        """The reply after any redirects, and whose it is. Another server is told nothing but what we accept."""
        from urllib.parse import urljoin

        at = url
        for _ in range(10):
            own = headers if is_same_server(at, url) else {"Accept": headers.get("Accept", "*/*")}
            reply = self.send(method, at, own)
            if reply.status not in REDIRECTS:
                return reply, at
            at = urljoin(at, reply.getheader("Location", ""))
        raise Verdict("failed too many redirects")

    def status_of(self, method, url, scope):
        # type: (str, str, str) -> int
        """Asks without a login, and then with what the refusal calls for."""
        headers = dict(self.asked["headers"], Accept=MANIFESTS)
        reply, at = self.follow(method, url, headers)
        if reply.status == 401:
            is_own = is_same_server(at, url)
            authorization = self.answer_to(reply.getheader("WWW-Authenticate", ""), scope, self.login if is_own else "")
            if authorization:
                headers = dict(headers if is_own else {"Accept": MANIFESTS}, Authorization=authorization)
                reply, _ = self.follow(method, at, headers)
        if reply.status in REFUSALS:
            raise self.refusal()
        return reply.status

    def answer_to(self, challenge, scope, login):
        # type: (str, str, str) -> str
        import json
        import re
        from urllib.parse import urlencode

        if not challenge.lower().startswith("bearer"):
            return login
        found = re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]*))', challenge)
        fields = {name.lower(): quoted or bare for name, quoted, bare in found}
        realm = fields.get("realm", "")
        if login and self.asked["api"].startswith("https:") and not realm.startswith("https:"):
            raise Verdict("untried")
        wanted = [("service", fields.get("service")), ("scope", fields.get("scope") or scope)]
        query = urlencode([(name, value) for name, value in wanted if value])
        url = realm + ("&" if "?" in realm else "?") + query
        reply, _ = self.follow("GET", url, {"Authorization": login} if login else {})
        if reply.status in REFUSALS:
            raise self.refusal()
        if reply.status != 200:
            raise Verdict("failed HTTP status %d when asked for a token" % reply.status)
        granted = json.loads(reply.read(1 << 20).decode())
        return "Bearer %s" % (granted.get("token") or granted.get("access_token"))

    def refusal(self):
        # type: () -> Verdict
        return Verdict("refused" if self.login else "wants_login")

    def find(self, image):
        # type: (str) -> None
        from urllib.parse import urlsplit

        name, tag = image.rsplit(":", 1)
        url = "%s/%s/manifests/%s" % (self.asked["api"], name, tag)
        # A mirror is told whose image it is.
        if urlsplit(url).netloc not in (self.asked["registry"], "registry-1." + self.asked["registry"]):
            url += "?ns=" + self.asked["registry"]
        scope = "repository:%s:pull" % name
        status = self.status_of("HEAD", url, scope)
        if status == 405:
            status = self.status_of("GET", url, scope)
        if status == 404:
            raise Verdict("no_image " + image)
        if status != 200:
            raise Verdict("failed HTTP status %d" % status)

    def log_in(self):
        # type: () -> None
        if self.status_of("GET", self.asked["api"] + "/", "") != 200:
            raise Verdict("untried")


def is_same_server(url, other):
    # type: (str, str) -> bool
    from urllib.parse import urlsplit

    return urlsplit(url)[:2] == urlsplit(other)[:2]
