"""Kubeconfigs as people have them. Each case sets up a workstation, and says what the server must see of it.

A text in place of that is a part of vmflow's refusal, where kubectl refuses too. `REFUSED` holds the cases that only
vmflow refuses.
"""

import json
import time
from pathlib import Path

from support.witnesses import b64, id_token
from support.workstation import BETA, V1, entry

CASES, REFUSED = {}, {}
DEV = {"server": "dev", "authorization": "Bearer dev-token"}
LAB = {"server": "lab", "authorization": "Bearer lab-token"}
ALICE = {"certificate": "alice", "authorization": None}
NO_CA = {"certificate_authority_data": None}


def case(name, expected, arrange, context=None):
    assert name not in CASES
    CASES[name] = (arrange, context, expected)


def user(name, expected, make):
    case(name, expected, lambda pc: pc.use(pc.config(user=make(pc) if callable(make) else make)))


def cluster(name, expected, make, variables=lambda pc: {}):
    case(name, expected, lambda pc: (pc.use(pc.config(**make(pc))), pc.export(**variables(pc))))


def edited(name, expected, old, new, **fields):
    case(name, expected, lambda pc: pc.use(as_yaml(pc, pc.config(**fields)).replace(old, new)))


def as_yaml(pc, config):
    return Path(pc.write("draft", config)).read_text()


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def beside(pc, name, content, directory="0"):
    pc.write(f"{directory}/{name}", content)
    return name


def only(config, *keys):
    return {key: config[key] for key in keys}


def listed(pc, pattern):
    pc.export(KUBECONFIG=pattern.format(dev=pc.write("dev", pc.config()), lab=pc.write("lab", pc.config("lab"))))


def same_names(pc):
    """As kubeadm writes them: two clusters, and the same names in both files."""
    pc.use(pc.config(), pc.config(server=pc.lab.url, user=entry(token="lab-token", as_="admin"), tls_server_name="x"))


def spread_over_directories(pc):
    authority = beside(pc, "ca.crt", pc.authority.pem, "1")
    config = pc.config(
        user={"tokenFile": beside(pc, "token", "dev-token", "2")}, certificate_authority=authority, **NO_CA
    )
    pc.use(only(config, "current-context", "contexts"), only(config, "clusters"), only(config, "users"))


def linked(pc):
    real = pc.write("real/config", pc.config(user={"tokenFile": beside(pc, "token", "beside-the-link", "link")}))
    pc.write("real/token", "beside-the-file")
    (pc.home / "link/config").symlink_to(real)
    pc.export(KUBECONFIG="../link/config")


def far(pc):
    """A name that only the proxies can reach."""
    return {"server": f"https://cluster.invalid:{pc.dev.port}"}


def far_issuer(pc):
    return {"user": pc.oidc(idp_issuer_url=f"https://cluster.invalid:{pc.issuer.port}")}


def with_login(server):
    return server.url.replace("://", "://me:p%40ss-word@")


# Lists and files
case("the first current context wins", DEV, lambda pc: listed(pc, "{dev}:{lab}"))
case("the same list the other way round", LAB, lambda pc: listed(pc, "{lab}:{dev}"))
case("a named context from the second file", LAB, lambda pc: listed(pc, "{dev}:{lab}"), "lab")
case("missing, blank and repeated list items", DEV, lambda pc: listed(pc, ":{dev}.gone::{dev}:{lab}:{dev}:"))
case("an empty file and one of comments", LAB, lambda pc: pc.use("", "# nothing yet\n", pc.config("lab")))
case("a blank current context", LAB, lambda pc: pc.use(pc.config() | {"current-context": ""}, pc.config("lab")))
case(
    "a file that only picks the context", LAB, lambda pc: pc.use("current-context: lab", pc.config(), pc.config("lab"))
)
case("null sections", DEV, lambda pc: pc.use("clusters: null\nusers:\ncontexts: []\npreferences: {}", pc.config()))
case("entries of one name are not mixed", DEV | {"impersonate-user": None, "sni": None}, same_names)
case("each path starts at its own file", DEV, spread_over_directories)
case("a relative path to a linked kubeconfig", bearer("beside-the-link"), linked)
case("the file in the home directory", DEV, lambda pc: pc.write(".kube/config", pc.config()))
case("a blank KUBECONFIG", DEV, lambda pc: (pc.write(".kube/config", pc.config()), pc.export(KUBECONFIG="")))
case("JSON with tabs", DEV, lambda pc: pc.use(json.dumps(pc.config(), indent="\t")))
case("UTF-16 from PowerShell", DEV, lambda pc: pc.use(as_yaml(pc, pc.config()).replace("\n", "\r\n").encode("utf-16")))
case("two files joined with cat", LAB, lambda pc: pc.use(as_yaml(pc, pc.config()) + as_yaml(pc, pc.config("lab"))))
case("two documents", DEV, lambda pc: pc.use(as_yaml(pc, pc.config()) + "---\n" + as_yaml(pc, pc.config("lab"))))
case("unknown keys", DEV, lambda pc: pc.use(pc.config(colour="blue") | {"owner": {"team": 1}}))
edited("a name that looks like a date", {"server": "dev"}, ": dev\n", ": 2024-05-01\n")
edited("a name that is a number", "put it in quotes", ": dev\n", ": 2024\n")
case("a broken file later in the list", "is malformed", lambda pc: pc.use(pc.config(), "clusters:\n\t- lab\n"))
case("a directory in the list", "is a directory", lambda pc: listed(pc, f"{{dev}}:{pc.home}"))
case("only missing files", "does not exist", lambda pc: (pc.write(".kube/config", pc.config()), listed(pc, "/no/such")))
case("no current context", "no current-context", lambda pc: pc.use(pc.config() | {"current-context": None}))
case("a stale current context", "no context old", lambda pc: pc.use({"current-context": "old"}, pc.config()))
case("an unknown named context", "no context prod", lambda pc: pc.use(pc.config()), "prod")
case("a missing cluster", "lacks the cluster", lambda pc: pc.use(pc.config() | {"clusters": []}))
case("a missing user", "no credentials", lambda pc: pc.use(pc.config() | {"users": []}))
case("a name used twice", "2 users", lambda pc: pc.use(pc.config() | {"users": pc.config()["users"] * 2}))
case("another kind of file", "v1 Config", lambda pc: pc.use(pc.config() | {"kind": "Secret"}))

# Servers and trust
cluster("a path, as Rancher has", {"path": "/k8s/c-1/version"}, lambda pc: {"server": f"{pc.dev.url}/k8s/c-1/"})
cluster("a host name", {"sni": "localhost"}, lambda pc: {"server": f"https://localhost:{pc.dev.port}"})
cluster(
    "a login in the URL", {"authorization": f"Basic {b64('me:p@ss-word')}"}, lambda pc: {"server": with_login(pc.dev)}
)
cluster("kubectl proxy", {"server": "plain"}, lambda pc: {"name": "plain", "user": {}, **NO_CA})
cluster("no scheme", {"server": "plain"}, lambda pc: {"server": f"127.0.0.1:{pc.plain.port}", "user": {}})
cluster("no server", "no server", lambda pc: {"server": None, **NO_CA})
cluster("no compression", {"accept-encoding": None}, lambda pc: {"disable_compression": True})
cluster("a server name", {"sni": "api.invalid"}, lambda pc: {"name": "named", "tls_server_name": "api.invalid"})
cluster("a wrong server name", "not trusted", lambda pc: {"tls_server_name": "other.invalid"})
cluster("a certificate for another name", "not trusted", lambda pc: {"name": "named"})
cluster("another authority", "not trusted", lambda pc: {"certificate_authority_data": b64(pc.other_authority.pem)})
cluster("no authority", "not trusted", lambda pc: NO_CA)
cluster("the system's authority", DEV, lambda pc: NO_CA, lambda pc: {"SSL_CERT_FILE": pc.write("ca", pc.authority.pem)})
cluster(
    "a bundle with comments",
    DEV,
    lambda pc: {"certificate_authority_data": b64(f"# Tanúsítvány\n{pc.other_authority.pem}\n{pc.authority.pem}")},
)
cluster(
    "blank data beside a file",
    DEV,
    lambda pc: {"certificate_authority_data": "", "certificate_authority": beside(pc, "pki/ca", pc.authority.pem)},
)
cluster("an authority twice", "keep one", lambda pc: {"certificate_authority": beside(pc, "ca", pc.authority.pem)})
cluster("a missing authority", "cannot read", lambda pc: {"certificate_authority": "gone.crt", **NO_CA})
cluster("data that was omitted", "--flatten", lambda pc: {"certificate_authority_data": "DATA+OMITTED"})
cluster("PEM in place of base64", "expected base64", lambda pc: {"certificate_authority_data": pc.authority.pem})
cluster("no verification", {"server": "named"}, lambda pc: {"name": "named", "insecure_skip_tls_verify": True, **NO_CA})
cluster("no verification beside an authority", "keep one", lambda pc: {"insecure_skip_tls_verify": True})
cluster("a boolean in quotes", "without quotes", lambda pc: {"insecure_skip_tls_verify": "false", **NO_CA})
edited("yes for true", DEV, ": true", ": yes", insecure_skip_tls_verify=True, **NO_CA)
edited("no for false", "not trusted", ": true", ": no", insecure_skip_tls_verify=True, **NO_CA)

# Proxies
NEAR, FAR, LOGIN = "proxy 127.0.0.1", "proxy cluster.invalid", f"Basic {b64('me:p@ss-word')}"
cluster("a proxy", {"proxy": NEAR}, lambda pc: {"proxy_url": pc.proxy.url})
cluster("a proxy with a login", {"proxy": f"{NEAR} {LOGIN}"}, lambda pc: {"proxy_url": with_login(pc.proxy)})
cluster(
    "a proxy beside NO_PROXY", {"proxy": NEAR}, lambda pc: {"proxy_url": pc.proxy.url}, lambda pc: {"NO_PROXY": "*"}
)
cluster(
    "a proxy and a server name",
    {"proxy": NEAR, "sni": "api.invalid"},
    lambda pc: {"name": "named", "proxy_url": pc.proxy.url, "tls_server_name": "api.invalid"},
)
cluster("a proxy with TLS", {"proxy": f"tls-{NEAR}"}, lambda pc: {"proxy_url": pc.tls_proxy.url})
cluster(
    "a SOCKS proxy",
    {"proxy": "socks cluster.invalid", "sni": "cluster.invalid"},
    lambda pc: far(pc) | {"proxy_url": pc.socks.url.replace("http", "socks5")},
)
cluster(
    "a SOCKS proxy with a login",
    {"proxy": "socks 127.0.0.1 me:p@ss-word"},
    lambda pc: {"proxy_url": with_login(pc.socks).replace("http", "socks5")},
)
cluster("a proxy with no scheme", "not a valid URL", lambda pc: {"proxy_url": f"localhost:{pc.proxy.port}"})
cluster("HTTPS_PROXY", {"proxy": FAR}, far, lambda pc: {"HTTPS_PROXY": pc.proxy.url})
cluster("https_proxy with no scheme", {"proxy": FAR}, far, lambda pc: {"https_proxy": f"127.0.0.1:{pc.proxy.port}"})
cluster(
    "both spellings", {"proxy": FAR}, far, lambda pc: {"HTTPS_PROXY": pc.proxy.url, "https_proxy": pc.tls_proxy.url}
)
cluster("HTTPS_PROXY and loopback", {"proxy": None}, lambda pc: {}, lambda pc: {"HTTPS_PROXY": pc.proxy.url})
cluster(
    "NO_PROXY for other hosts",
    {"proxy": FAR},
    far,
    lambda pc: {"HTTPS_PROXY": pc.proxy.url, "NO_PROXY": "ster.invalid, .cluster.invalid,cluster.invalid:1,10.0.0.0/8"},
)
cluster(
    "a proxy beside HTTPS_PROXY",
    {"proxy": FAR},
    lambda pc: far(pc) | {"proxy_url": pc.proxy.url},
    lambda pc: {"HTTPS_PROXY": pc.tls_proxy.url},
)

# Tokens, passwords and certificates
user("a token file", bearer("filed"), lambda pc: {"tokenFile": beside(pc, "token", " filed\n")})
user("a token beside a token file", bearer("filed"), lambda pc: {"token": "x", "tokenFile": beside(pc, "t", "filed")})
user("a token beside a missing file", bearer("inline"), {"token": "inline", "tokenFile": "gone"})
user("a blank token beside a file", bearer("filed"), lambda pc: {"token": "", "tokenFile": beside(pc, "t", "filed")})
user("a missing token file", "cannot read", {"tokenFile": "gone"})
user("an empty token file", "is empty", lambda pc: {"tokenFile": beside(pc, "token", "")})
user("a token with a line break", "line break", {"token": "first\nsecond"})
user("a password", {"authorization": f"Basic {b64('me:pä:ss')}"}, {"username": "me", "password": "pä:ss"})
user("a username alone", {"authorization": f"Basic {b64('me:')}"}, {"username": "me"})
user("a token and a password", "keep one", {"token": "inline", "username": "me", "password": "pass"})
user("an empty user", "no credentials", {})
user("a certificate", ALICE, lambda pc: pc.certificate(pc.alice))
user(
    "a certificate in files",
    ALICE,
    lambda pc: entry(client_certificate=beside(pc, "../crt", pc.alice.pem), client_key=pc.write("key", pc.alice.key)),
)
user("a certificate and a token", ALICE | bearer("inline"), lambda pc: pc.certificate(pc.alice) | {"token": "inline"})
user(
    "a certificate twice",
    "keep one",
    lambda pc: pc.certificate(pc.alice) | {"client-certificate": pc.write("c", pc.bob.pem)},
)
user("a certificate with no key", "without client-key", lambda pc: entry(client_certificate_data=b64(pc.alice.pem)))
user("keys with no certificate", bearer("inline"), entry(token="inline", client_key="gone", client_key_data=b64("x")))
user("a key that is not base64", "expected base64", lambda pc: pc.certificate(pc.alice) | {"client-key-data": "?"})
user("another's key", "must match", lambda pc: pc.certificate(pc.alice) | {"client-key-data": b64(pc.bob.key)})

# Impersonation
user("as a user", {"impersonate-user": "josé"}, entry(token="inline", as_="josé"))
user(
    "as a user with groups, a uid and extras",
    {"impersonate-group": "b | a", "impersonate-uid": "7", "impersonate-extra-acme.io%2fteam%25": "red | blue"},
    entry(
        token="inline", as_="viewer", as_groups=["b", "a"], as_uid="7", as_user_extra={"acme.io/team%": ["red", "blue"]}
    ),
)
user("as one group that is no list", "a list of texts", entry(token="inline", as_="viewer", as_groups="admins"))
user("as groups with no user", "needs a user", entry(token="inline", as_groups=["admins"]))

# Exec plugins. What each was given is compared too.
PLUGGED = bearer("plugin-token")
user("a plugin", PLUGGED, lambda pc: pc.plugin())
user(
    "a plugin as EKS has", PLUGGED, lambda pc: pc.plugin(version=BETA, interactiveMode=None, args=["get-token", "a b"])
)
user("a plugin beside the kubeconfig", PLUGGED, lambda pc: pc.plugin(command="./plugin", interactiveMode="IfAvailable"))
case(
    "a plugin on PATH, with variables",
    PLUGGED,
    lambda pc: (
        pc.use(pc.config(user=pc.plugin(command="plugin", env=[{"name": "PROFILE", "value": "own"}]))),
        pc.export(PATH=f"{pc.home}/0:/usr/bin:/bin", PROFILE="shell", INHERITED="shell"),
    ),
)
user(
    "a plugin with null and blank fields",
    PLUGGED,
    lambda pc: {"exec": pc.plugin()["exec"] | {"args": None, "env": [{"name": "PROFILE"}], "installHint": ""}},
)
user("a plugin that is told of the cluster", PLUGGED, lambda pc: pc.plugin(provideClusterInfo=True))
cluster(
    "a plugin that is told of files and extensions",
    PLUGGED,
    lambda pc: {
        "user": pc.plugin(provideClusterInfo=True),
        "certificate_authority": beside(pc, "ca", pc.authority.pem),
        "proxy_url": pc.proxy.url,
        "tls_server_name": "localhost",
        "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "dev"}}],
        **NO_CA,
    },
)
user(
    "a plugin's certificate",
    ALICE,
    lambda pc: pc.plugin({"clientCertificateData": pc.alice.pem, "clientKeyData": pc.alice.key}),
)
user(
    "a plugin's token and certificate",
    ALICE | bearer("both"),
    lambda pc: pc.plugin({"token": "both", "clientCertificateData": pc.alice.pem, "clientKeyData": pc.alice.key}),
)
user(
    "a plugin's old token",
    bearer("old"),
    lambda pc: pc.plugin({"token": "old", "expirationTimestamp": "2001-01-01T00:00:00Z"}),
)
user("a plugin beside a token", bearer("inline"), lambda pc: pc.plugin() | {"token": "inline"})
user("a plugin beside a certificate", ALICE, lambda pc: pc.plugin() | pc.certificate(pc.alice))
user(
    "a plugin beside a password",
    {"authorization": f"Basic {b64('a:b')}"},
    lambda pc: pc.plugin() | entry(username="a", password="b"),
)
user("a plugin, as a user", PLUGGED | {"impersonate-user": "viewer"}, lambda pc: pc.plugin() | {"as": "viewer"})
user("a plugin that needs a terminal", "no terminal", lambda pc: pc.plugin(interactiveMode="Always"))
user("a plugin with an unknown mode", "interactiveMode", lambda pc: pc.plugin(interactiveMode="never"))
user(
    "a plugin of a retired version", "apiVersion", lambda pc: pc.plugin(version="client.authentication.k8s.io/v1alpha1")
)
user("a plugin that answers in another version", "does not match", lambda pc: pc.plugin(apiVersion=BETA))
user("a plugin that returns nothing", "must return a token", lambda pc: pc.plugin({}))
user(
    "a plugin that returns no key",
    "with its key",
    lambda pc: pc.plugin({"token": "x", "clientCertificateData": pc.alice.pem}),
)
user("a plugin that fails", "status 1", lambda pc: pc.plugin(command="false"))
user("a plugin that is not installed", "Ask IT", lambda pc: pc.plugin(command="no-such-plugin", installHint="Ask IT"))

# Auth providers
REFRESHED = bearer(id_token("refresh-1"))
user("an OIDC token", bearer(id_token("me")), lambda pc: pc.oidc(id_token=id_token("me")))
user("an expired OIDC token", REFRESHED, lambda pc: pc.oidc())
user(
    "an OIDC client with no secret",
    REFRESHED,
    lambda pc: pc.oidc(client_id="public", client_secret=None, id_token=None),
)
user(
    "an OIDC token with minutes left and no refresh token",
    {"server": "dev"},
    lambda pc: pc.oidc(id_token=id_token("me", int(time.time()) + 280), refresh_token=None),
)
user(
    "an OIDC issuer's authority in a file",
    REFRESHED,
    lambda pc: pc.oidc(idp_certificate_authority_data=None, idp_certificate_authority=pc.write("ca", pc.authority.pem)),
)
cluster(
    "an OIDC issuer that the system trusts",
    REFRESHED,
    lambda pc: {"user": pc.oidc(idp_certificate_authority_data=None)},
    lambda pc: {"SSL_CERT_FILE": pc.write("ca", pc.authority.pem)},
)
cluster(
    "an OIDC issuer behind HTTPS_PROXY",
    REFRESHED,
    far_issuer,
    lambda pc: {"HTTPS_PROXY": pc.proxy.url, "NO_PROXY": "localhost"},
)
user("OIDC beside a token", bearer("inline"), lambda pc: pc.oidc() | {"token": "inline"})
user("OIDC with no refresh token", "log in again", lambda pc: pc.oidc(refresh_token=None))
user("OIDC with a wrong secret", "answered invalid_grant", lambda pc: pc.oidc(client_secret="wrong"))
user("an OIDC issuer that is not trusted", "not trusted", lambda pc: pc.oidc(idp_certificate_authority_data=None))
user("OIDC beside a plugin", "keep one", lambda pc: pc.oidc() | pc.plugin())
user("an unknown auth provider", "use an exec plugin", {"auth-provider": {"name": "homemade"}})


# What the `kubernetes` library cannot do, and kubectl can
def plugin_without_kind(pc):
    pc.use(pc.config(user=pc.plugin()))
    pc.write("0/plugin-answer", json.dumps({"apiVersion": V1, "status": {"token": "plugin-token"}}))


def issuer_behind_socks(pc):
    pc.use(pc.config(**far_issuer(pc)))
    pc.export(HTTPS_PROXY=pc.socks.url.replace("http", "socks5"))


REFUSED["a plugin whose answer has no kind"] = plugin_without_kind, "missing key 'kind'"
REFUSED["an OIDC issuer behind a SOCKS proxy"] = issuer_behind_socks, "no SOCKS proxy"
REFUSED["an OIDC issuer on plain HTTP"] = (
    lambda pc: pc.use(pc.config(user=pc.oidc(idp_issuer_url=pc.plain_issuer.url))),
    "needs HTTPS",
)
