"""Direct access to the control plane's store, for what the API does slowly or not at all."""

import json
from base64 import b64decode, b64encode

import urllib3

MOST_OPERATIONS = 128  # etcd's limit for one transaction.


def _encoded(data):
    return b64encode(data.encode() if isinstance(data, str) else data).decode()


class Etcd:
    def __init__(self, url):
        self.url = url
        self._pool = urllib3.PoolManager(timeout=60, retries=urllib3.Retry(2, allowed_methods=None))

    def _call(self, method, body):
        response = self._pool.request("POST", f"{self.url}/v3/kv/{method}", json=body)
        assert response.status == 200, response.data
        return response.json()

    def read(self, prefix, keys_only=False):
        """The values under a prefix that ends in a slash, by key."""
        query = {"key": _encoded(prefix), "range_end": _encoded(prefix[:-1] + "0"), "keys_only": keys_only}
        rows = self._call("range", query).get("kvs", [])
        return {b64decode(row["key"]).decode(): b64decode(row.get("value", "")) for row in rows}

    def put(self, key, value):
        self._call("put", {"key": _encoded(key), "value": _encoded(value)})

    def delete(self, keys):
        operations = [{"request_delete_range": {"key": _encoded(key)}} for key in keys]
        for start in range(0, len(operations), MOST_OPERATIONS):
            self._call("txn", {"success": operations[start : start + MOST_OPERATIONS]})

    def edit(self, key, change):
        """Replaces an object that is stored as JSON with change(object)."""
        while True:
            [row] = self._call("range", {"key": _encoded(key)})["kvs"]
            value = _encoded(json.dumps(change(json.loads(b64decode(row["value"])))))
            unchanged = {"key": row["key"], "target": "MOD", "mod_revision": row["mod_revision"]}
            put = {"request_put": {"key": row["key"], "value": value}}
            if self._call("txn", {"compare": [unchanged], "success": [put]}).get("succeeded"):
                return
