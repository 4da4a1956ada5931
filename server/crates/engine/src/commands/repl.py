"""Runs each line of JSON on stdin as code, and then prints its mark with whether that went well."""

import ast
import json
import linecache
import os
import signal
import sys
import threading
import traceback
import types
from collections.abc import Callable

# Windows has no alarm signal, so there a thread raises another.
ALARM = getattr(signal, "SIGALRM", signal.SIGINT)


class OutOfTime(BaseException):
    """No `except Exception` swallows it."""


def on_alarm(*_: object) -> None:
    raise OutOfTime("the variables are kept")


def set_alarm(seconds: float) -> "Callable[[], object]":
    """Returns the function that calls the alarm off."""
    if ALARM != signal.SIGINT:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return lambda: signal.setitimer(signal.ITIMER_REAL, 0)
    timer = threading.Timer(seconds, signal.raise_signal, [ALARM])
    timer.start()
    return timer.cancel


def run(code: str, name: str, names: dict) -> None:
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    module = compile(code, name, "exec", ast.PyCF_ONLY_AST)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, name, "exec"), names)  # noqa: S102 (running code is its job)
    if last and (value := eval(compile(ast.Expression(last.value), name, "eval"), names)) is not None:
        names["_"] = value
        print(repr(value))


def serve() -> None:
    # The code may read stdin and replace stdout, and must reach neither the orders nor the marks.
    orders, marks = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path.insert(0, "")
    signal.signal(ALARM, on_alarm)
    # Pickle looks the code's classes up there. Older Pythons clear a module that nothing holds.
    _own, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    names, pid = vars(sys.modules["__main__"]), os.getpid()
    for number, line in enumerate(orders, 1):
        order, outcome = json.loads(line), "+"
        try:
            call_off = set_alarm(order["seconds"])
            try:
                run(order["code"], f"<call {number}>", names)
            finally:
                call_off()
        except BaseException as error:  # noqa: BLE001 (no exit or interrupt may end the process)
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals is globals():
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames, file=sys.__stderr__)
            outcome = "-"
        if os.getpid() != pid:
            os._exit(0)
        os.write(marks, f"{order['mark']}{outcome}".encode())


serve()
