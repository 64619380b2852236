"""A small administrator's client, with which tests arrange a namespace and look at it."""

import json
import uuid

from support.audit import WRITE_VERBS, AuditLog
from support.waiting import PATIENCE, eventually

SETTINGS_ANNOTATION = "sandbox.vmflow.io/settings"
RBAC = "rbac.authorization.k8s.io"
GROUP_VERSIONS = (
    "v1",
    "apps/v1",
    "batch/v1",
    f"{RBAC}/v1",
    "storage.k8s.io/v1",
    "kubevirt.io/v1",
    "cdi.kubevirt.io/v1beta1",
    "pool.kubevirt.io/v1beta1",
    "pool.kubevirt.io/v1alpha1",
    "instancetype.kubevirt.io/v1beta1",
    "admissionregistration.k8s.io/v1",
    "snapshot.storage.k8s.io/v1",
    "snapshot.kubevirt.io/v1beta1",
    "apiextensions.k8s.io/v1",
)
_discovered = {}


class KubeError(AssertionError):
    def __init__(self, response):
        super().__init__(f"{response.request.method} {response.request.url.path}: {response.text}")
        self.code = response.status_code


class Kube:
    """Kinds go by their plural, such as "datavolumes". Its own requests are never among `requests()`."""

    def __init__(self, cluster, http, namespace, directory):
        self.cluster = cluster
        self.http = http
        self.namespace = namespace
        self._directory = directory
        self._audit = AuditLog(cluster.audit_log, namespace)

    def get(self, plural, name, subresource=None):
        """The object, or None if there is none."""
        response = self.http.get(self.path(plural, name, subresource))
        return None if response.status_code == 404 else _body(response)

    def list(self, plural, labels=None):
        """The objects, or those that match a label selector such as "app=web"."""
        return _body(self.http.get(self.path(plural), params={"labelSelector": labels} if labels else {}))["items"]

    def names(self, plural, labels=None):
        return sorted(each["metadata"]["name"] for each in self.list(plural, labels))

    def create(self, plural, manifest, manager="somebody-else"):
        """Create an object. The manifest may leave out apiVersion and kind."""
        group_version, resource = self._discover(plural)
        manifest = {"apiVersion": group_version, "kind": resource["kind"], **manifest}
        return _body(self.http.post(self.path(plural), json=manifest, params={"fieldManager": manager}))

    def patch(self, plural, name, patch, subresource=None, manager="somebody-else"):
        """Apply a merge patch, or a JSON patch if given a list."""
        headers = {"Content-Type": f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"}
        path = self.path(plural, name, subresource)
        return _body(self.http.patch(path, json=patch, headers=headers, params={"fieldManager": manager}))

    def delete(self, plural, name, **options):
        """Ask for deletion, without waiting. `options` are DeleteOptions, such as gracePeriodSeconds=0."""
        return _body(self.http.request("DELETE", self.path(plural, name), json=options))

    def wait_until(self, plural, name, condition=lambda _: True, timeout=PATIENCE):
        """Wait until the object exists and meets the condition, and return it. A missing key means "not yet"."""
        last = None

        def probe():
            nonlocal last
            last = self.get(plural, name)
            try:
                return last is not None and condition(last)
            except LookupError:
                return False

        eventually(probe, lambda: f"{plural}/{name}, last seen as {json.dumps(last)}", timeout)
        return last

    def wait_until_gone(self, plural, name, timeout=PATIENCE):
        eventually(lambda: self.get(plural, name) is None, f"{plural}/{name} to go", timeout)

    def tune(self, **settings):
        """Set delays and faults for the stand-ins in this namespace, keeping those set before."""
        annotations = self.get("namespaces", self.namespace)["metadata"].get("annotations", {})
        merged = json.loads(annotations.get(SETTINGS_ANNOTATION, "{}")) | settings
        self.patch(
            "namespaces", self.namespace, {"metadata": {"annotations": {SETTINGS_ANNOTATION: json.dumps(merged)}}}
        )

    def is_at_rest(self):
        """Whether nothing here is stuck or on its way, so that no controller keeps trying."""
        goals = {
            "datavolumes": "Succeeded",
            "persistentvolumeclaims": "Bound",
            "virtualmachineinstances": "Running",
            "pods": "Running",
        }
        for plural, goal in goals.items():
            for each in self.list(plural):
                worker = each["metadata"].get("annotations", {}).get("cdi.kubevirt.io/storage.pod.phase", "Succeeded")
                if (each.get("status", {}).get("phase"), worker) != (goal, "Succeeded"):
                    return False
        return not self.list("resourcequotas")  # What a quota refuses is tried again for ever.

    def requests(self):
        """What the product has asked of the API server in this namespace, in order of arrival."""
        return self._audit.requests()

    def writes(self):
        """The requests that write, including those that were refused. A dry run is none."""
        return [request for request in self.requests() if request.verb in WRITE_VERBS and not request.dry_run]

    def forget_requests(self):
        """Make `requests()` and `writes()` count from now."""
        self._audit.clear()

    def kubeconfig(self, **overrides):
        """A kubeconfig whose default namespace is this one. `token` and `server` replace the administrator's."""
        path = self._directory / f"kubeconfig-{uuid.uuid4().hex[:8]}"
        return self.cluster.write_kubeconfig(path, namespace=self.namespace, **overrides)

    def service_account_kubeconfig(self, rules=(), cluster_rules=(), name=None):
        """A kubeconfig for a service account that has these RBAC rules, in this namespace and cluster-wide."""
        name = name or f"account-{uuid.uuid4().hex[:8]}"
        if not self.get("serviceaccounts", name):
            self.create("serviceaccounts", {"metadata": {"name": name}})
        for kind, granted in (("Role", rules), ("ClusterRole", cluster_rules)):
            if granted:
                self._grant(name, kind, granted)
        token = _body(self.http.post(self.path("serviceaccounts", name, "token"), json={"spec": {}}))
        return self.kubeconfig(token=token["status"]["token"])

    def let_clone(self, namespace):
        """Let the VMs of that namespace clone from this one."""
        rules = [{"apiGroups": ["cdi.kubevirt.io"], "resources": ["datavolumes/source"], "verbs": ["create"]}]
        self._grant("default", "Role", rules, namespace)

    def path(self, plural, name=None, subresource=None):
        group_version, resource = self._discover(plural)
        scope = f"namespaces/{self.namespace}" if resource["namespaced"] else None
        return "/".join(filter(None, [_root(group_version), scope, plural, name, subresource]))

    def _grant(self, account, kind, rules, home=None):
        home = home or self.namespace
        metadata = {"name": f"{self.namespace}-{account}"}
        self.create(f"{kind.lower()}s", {"metadata": metadata, "rules": [*rules]})
        binding = {
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, **metadata},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": home}],
        }
        self.create(f"{kind.lower()}bindings", binding)
        # The authorizer learns of a binding through a cache.
        review = {"spec": {"user": f"system:serviceaccount:{home}:{account}", **self._example(rules[0])}}
        url = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: _body(self.http.post(url, json=review))["status"]["allowed"], f"the {kind} to take effect")

    def _example(self, rule):
        """A request that the rule allows."""
        if "nonResourceURLs" in rule:
            return {"nonResourceAttributes": {"verb": rule["verbs"][0], "path": rule["nonResourceURLs"][0]}}
        resource, _, subresource = rule["resources"][0].partition("/")
        attributes = {
            "namespace": self.namespace,
            "verb": rule["verbs"][0],
            "group": rule["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "name": rule.get("resourceNames", [""])[0],
        }
        return {"resourceAttributes": attributes}

    def _discover(self, plural):
        known = _discovered.setdefault(self.cluster.server, {})
        for group_version in GROUP_VERSIONS:
            if plural in known:
                break
            response = self.http.get(_root(group_version))
            for resource in response.json()["resources"] if response.is_success else []:
                known.setdefault(resource["name"], (group_version, resource))
        assert plural in known, f"{plural} is served by none of {GROUP_VERSIONS}"
        return known[plural]


def _root(group_version):
    return "/api/v1" if group_version == "v1" else f"/apis/{group_version}"


def _body(response):
    if response.is_error:
        raise KubeError(response)
    return response.json()
