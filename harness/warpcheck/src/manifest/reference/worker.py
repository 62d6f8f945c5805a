"""Serves calls to one Python reference. worker.rs describes the protocol."""

from __future__ import annotations

import ast
import faulthandler
import importlib.util
import inspect
import os
import select
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

FUNCTIONS = ("reference", "prepare", "normalize")
NULL = 2**64 - 1
CODES = {
    "bool": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "u8": "B", "u16": "H",
    "u32": "I", "u64": "Q", "f16": "e", "bf16": "H", "f32": "f", "f64": "d",
}  # fmt: skip

# The channel arrives as standard input, where the reference must not find it.
requests = os.fdopen(os.dup(0), "rb")
replies = os.fdopen(os.dup(0), "wb", buffering=1 << 16)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def send(status: int, parts: list[Any]) -> None:
    signal.alarm(0)
    replies.write(struct.pack("Q", status))
    for part in parts:
        replies.write(part)
    replies.flush()


def send_failure(message: str) -> None:
    encoded = message.encode(errors="replace")
    send(len(encoded), [encoded])


def describe(error: BaseException) -> str:
    """The exception with its traceback, less the frames that lead into the user's file."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith("<"):
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(error), error, trace)).rstrip()


def load(path: str) -> Any:
    path = os.path.abspath(path)
    os.chdir(os.path.dirname(path))
    sys.path.insert(0, os.path.dirname(path))
    spec = importlib.util.spec_from_file_location("warpcheck_reference", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def lost_output(function: Any, results: list[int]) -> str | None:
    """The name of an output that `function` assigns or returns, if it cannot have written any."""
    try:
        tree: Any = ast.parse(inspect.getsource(function)).body[0]
        names = [tree.args.args[position].arg for position in results]
    except (AttributeError, IndexError, OSError, SyntaxError, TypeError):
        return None
    is_attempted = False
    for parent in ast.walk(tree):
        is_attempted |= isinstance(parent, ast.Return) and parent.value is not None
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Name) and node.id in names:
                if isinstance(parent, ast.Assign) and node in parent.targets:
                    is_attempted = True
                elif not isinstance(parent, (ast.BinOp, ast.Return)):
                    return None
    return names[0] if names and is_attempted else None


def receive(size: int, kind: str) -> Any:
    """One argument. Its `kind` is a type, with `*` after it for a buffer."""
    if size == NULL:
        return None
    element = kind.rstrip("*")
    array = np.empty(size, np.uint8)
    requests.readinto(array.data)
    array = array.view(CODES[element])
    if element == "bf16":
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array if kind != element else array.item()


def encode(array: Any, kind: str) -> Any:
    if kind != "bf16*":
        return array.data
    bits = array.view(np.uint32)
    nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(array), 0x7FC0, nearest_even).astype(np.uint16).data


def serve(functions: list[Callable[..., Any]], kinds: list[str], timeout: int) -> None:
    header = struct.Struct(f"{1 + 2 * len(kinds)}Q")
    channel = select.poll()
    channel.register(requests, select.POLLIN)
    while channel.poll() and (raw := requests.read(header.size)):
        function, *fields = header.unpack(raw)
        arguments = [receive(size, kind) for size, kind in zip(fields[::2], kinds)]
        signal.alarm(timeout)
        start = time.perf_counter_ns()
        try:
            functions[function](*arguments)
        except BaseException as error:  # noqa: BLE001 (it goes into the report)
            send_failure(describe(error))
            continue
        elapsed = struct.pack("Q", time.perf_counter_ns() - start)
        wanted = zip(arguments, kinds, fields[1::2])
        buffers = [encode(array, kind) for array, kind, wants in wanted if wants]
        send(0, [elapsed, *buffers])


def main(packages: str, path: str, timeout: str, results: str, *kinds: str) -> None:
    global np
    if packages:
        sys.path.append(packages)
    elif importlib.util.find_spec("numpy") is None:
        return send_failure(f"needs NumPy for {sys.implementation.cache_tag}")
    # The alarm ends a hung reference even when nobody is left to kill it, and says where it was.
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(max(int(timeout), 30))
    try:
        np = importlib.import_module("numpy")
        module = load(path)
    except BaseException as error:  # noqa: BLE001 (it goes into the report)
        return send_failure(describe(error))
    functions: list[Any] = [getattr(module, name, None) for name in FUNCTIONS]
    if name := lost_output(functions[0], [int(at) for at in results.split()]):
        return send_failure(
            f"`reference` must write its outputs in place, as in `{name}[:] = ...`"
        )
    send(0, [bytes(callable(function) for function in functions)])
    serve(functions, list(kinds), int(timeout))


np: Any
main(*sys.argv[1:])
