"""How people and probes see the operator: its log, events, metrics and HTTP endpoints."""
