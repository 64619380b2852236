"""What a login is made from: kubeconfigs, credentials, TLS and proxies, each read as kubectl reads it."""
