# Generated from the models by `make docs`. Edit their descriptions, not this file.


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description: A kubeconfig's path, a list as in KUBECONFIG, or its content, also in base64.
    type: raw
  context:
    description: "The kubeconfig's context. Unset: its current one."
    type: str
  host:
    description: The API server's URL.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: For basic authentication, through a proxy that still offers it.
    type: str
  password:
    description: For basic authentication.
    type: str
  client_cert:
    description: The path of a client certificate.
    type: str
    aliases:
    - cert_file
  client_key:
    description: The path of its key.
    type: str
    aliases:
    - key_file
  ca_cert:
    description: 'A private CA: a path, or PEM text.'
    type: str
    aliases:
    - ssl_ca_cert
  validate_certs:
    description: "Verify the server's certificate. Unset: yes."
    type: bool
    aliases:
    - verify_ssl
  proxy:
    description: "The URL of an HTTP or SOCKS5 proxy. Unset: the kubeconfig's, or else HTTPS_PROXY."
    type: str
  no_proxy:
    description: Hosts and domains to reach without the proxy, with commas.
    type: str
  proxy_headers:
    description: 'For the proxy: proxy_basic_auth and basic_auth (user:password), and user_agent.'
    type: dict
  persist_config:
    description: Write refreshed OIDC tokens back to the kubeconfig.
    type: bool
  impersonate_user:
    description: Act as this user.
    type: str
  impersonate_groups:
    description: Act as a member of these groups.
    type: list
"""
