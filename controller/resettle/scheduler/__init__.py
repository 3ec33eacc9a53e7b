"""A model of kube-scheduler: its view of the cluster, its filters and its scores."""
