"""How a request reaches the API server: credentials, TLS, deadlines, failures and retries."""
