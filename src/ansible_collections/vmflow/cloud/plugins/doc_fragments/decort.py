# Generated from the models by `make docs`. Edit their descriptions, not this file.


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  controller_url:
    description: The controller's address, such as https://cloud.example.
    type: str
  authenticator:
    description: 'How to log in. Unset: it follows from the credentials given.'
    type: str
    choices:
    - jwt
    - oauth2
    - legacy
  jwt:
    description: A ready token, for C(jwt). It cannot be renewed.
    type: str
  app_id:
    description: The application's id, for C(oauth2).
    type: str
  app_secret:
    description: The application's secret, for C(oauth2).
    type: str
  oauth2_url:
    description: The address of the SSO service, for C(oauth2).
    type: str
  user:
    description: The user's name, for C(legacy).
    type: str
  password:
    description: The user's password, for C(legacy).
    type: str
  verify_ssl:
    description: Verify the certificates of the controller and the SSO service.
    type: bool
    default: true
  ca_cert:
    description: "A private certificate authority: a file's path, or PEM text."
    type: str
"""
