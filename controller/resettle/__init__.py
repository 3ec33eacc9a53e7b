"""resettle evicts a pod only when its replacement will run somewhere better."""
