"""Logs in to a cluster as kubectl does.

`Credentials` finds the kubeconfig or the pod's ServiceAccount, and hands out a `Login`, which it loads again when that
expires or gets a 401. `kubeconfig.py` merges the files and picks the context's user. That user's credentials come from
the file itself, from a credential plugin (`exec_plugin.py`) or from an OIDC provider (`oidc.py`), whose new tokens
`token_store.py` saves.

The kubernetes library reads only the static credentials. It ignores impersonation, only logs a failed plugin, rewrites
kubeconfigs without a lock, and skips TLS verification in OIDC discovery unless a CA is named.
"""
