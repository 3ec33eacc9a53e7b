"""One run of a policy under the operator: what may stop it, and what it writes down as it goes."""
