"""Sends requests to the API server.

`Api` takes the current login from `cluster.auth`, and sends each request once, as an `Exchange` of `transport.py` with
a deadline for the whole answer. A failure becomes an `ApiError` if the server refused, or `Unreachable` if no whole
answer came. `retries.py` says which of those may pass, and callers choose whether to try again. kopf makes its own
requests, with the same login, through `aiohttp_session.py`.
"""
