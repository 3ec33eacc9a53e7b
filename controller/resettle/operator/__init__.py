"""The in-cluster controller: the cron loop, the Lease, status, events and metrics."""
