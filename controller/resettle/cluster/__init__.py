"""The only code that talks to the API server.

`auth` logs in, and `client` sends single requests. `cache` reads the cluster into a Snapshot, and keeps that current by
watches. `changes` has the few writes to pods and nodes, with `eviction` for the Eviction API, and `rights` says whether
this account may make them. `resources` has resettle's own objects. Nothing here decides whether a pod moves.
"""
