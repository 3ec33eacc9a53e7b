"""The faults that Proxy.on takes."""

import json


def status_object(code, reason="", message="", causes=()):
    """The body of one of the API server's own refusals."""
    details = {"causes": [{"reason": cause} for cause in causes]}
    header = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return header | {"code": code, "reason": reason, "message": message, "details": details}


def respond(status, body=None, headers=None):
    """Answers in the API server's place: with text, with an object as JSON, or else with a Status."""
    body = status_object(status, message="injected fault") if body is None else body
    return lambda exchange: exchange.reply(status, body, headers)


def reset():
    """Resets the connection. The API server never sees the request."""
    return lambda exchange: exchange.reset()


def stall(seconds=None):
    """Says nothing for that long, or for ever, and then resets. The API server never sees the request."""

    def fault(exchange):
        exchange.proxy.closed.wait(seconds)
        exchange.reset()

    return fault


def drop_answer(seconds=0):
    """Passes the request on, and then stalls instead of answering."""

    def fault(exchange):
        exchange.forward().read()
        stall(seconds)(exchange)

    return fault


def replace_answer(status, body=None, headers=None):
    """Passes the request on, and then answers otherwise, like a gateway that gave up."""

    def fault(exchange):
        exchange.forward().read()
        respond(status, body, headers)(exchange)

    return fault


def cut_body(seconds=0, cleanly=False):
    """Sends half of the body and then stalls. With `cleanly` it ends there as if that were all."""

    def fault(exchange):
        response = exchange.forward()
        data = response.read()
        exchange.begin(response.status, response.headers)
        exchange.write(data[: len(data) // 2])
        if cleanly:
            exchange.write(b"")
        else:
            exchange.proxy.closed.wait(seconds)
            exchange.close_connection = True

    return fault


def trickle(pause=0.05):
    """Sends the body a byte at a time."""

    def fault(exchange):
        response = exchange.forward()
        exchange.begin(response.status, response.headers)
        while (byte := response.read(1)) and not exchange.proxy.closed.wait(pause):
            exchange.write(byte)
        exchange.write(b"")

    return fault


def expire(in_stream=True):
    """Answers 410: to a list with that status, and to a watch with an event inside a 200 stream unless told not to."""
    expired = status_object(410, "Expired", "too old resource version")

    def fault(exchange):
        if in_stream and exchange.asked.method == "WATCH":
            exchange.reply(200, json.dumps({"type": "ERROR", "object": expired}) + "\n")
        else:
            exchange.reply(410, expired)

    return fault


def rewrite(change):
    """Answers with change(the API server's decoded answer)."""

    def fault(exchange):
        exchange.asked.headers.pop("Accept-Encoding", None)
        response = exchange.forward()
        exchange.reply(response.status, change(json.load(response)))

    return fault


def short_page(size=1):
    """Has the API server send no more than `size` items."""

    def fault(exchange):
        exchange.asked.query["limit"] = str(size)
        exchange.pass_on()

    return fault


def empty_page():
    """Answers a request for a later page with no items and the same continue token."""

    def fault(exchange):
        token = {"continue": exchange.asked.query["continue"]}
        rewrite(lambda page: page | {"items": [], "metadata": page["metadata"] | token})(exchange)

    return fault


def before(callback, then=None):
    """Calls callback(request), and then passes the request on or hands it to another fault."""

    def fault(exchange):
        callback(exchange.asked)
        (then or type(exchange).pass_on)(exchange)

    return fault


def after(callback):
    """Calls callback(request) once the API server has answered, but before the client hears of it."""

    def fault(exchange):
        response = exchange.forward()
        callback(exchange.asked)
        exchange.relay(response)

    return fault
