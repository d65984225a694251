"""A class at once: real websocket clients against `inlier-lab serve`, on loopback.

Run: python tests/benchmarks/classroom.py [--students 30] [--rounds 4] [--busy-cores 1]
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from bokeh.protocol import Protocol
from bokeh.protocol.receiver import Receiver
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1]))
from browser.driver import lab_server

OPENING_SECONDS, CHANGE_SECONDS = 10, 20
HEAVY_PAGES = [("sweeps", ""), ("svi", "n_points=1000000"), ("video", "")]


class Student:
    """Speaks Bokeh's protocol as a browser does, but draws nothing."""

    def __init__(self, url):
        self.url = url
        self.first_frames = asyncio.Queue()

    async def open(self, route, query=""):
        page = (await AsyncHTTPClient().fetch(f"{self.url}/{route}")).body.decode()
        for script in re.findall(r'<script[^>]* src="([^":]+)"', page):
            await AsyncHTTPClient().fetch(f"{self.url}/{script}")
        token = re.search(r'"token":"([^"]+)"', page)[1]
        self.model = re.search(r'"root_ids":\["([^"]+)"', page)[1]
        request = HTTPRequest(f"ws{self.url[4:]}/{route}/ws", headers={"Origin": self.url})
        self.socket = await websocket_connect(request, subprotocols=["bokeh", token])
        self.receiver = Receiver(Protocol())
        await self.receive()
        await self.send("PULL-DOC-REQ", {})
        await self.receive()
        self.listening = asyncio.create_task(self.listen())
        await self.ask("open", query=query)

    async def send(self, kind, content):
        for part in ({"msgid": "0", "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def receive(self):
        while (message := await self.receiver.consume(await self.socket.read_message())) is None:
            pass
        return message

    async def ask(self, name, **fields):
        data = json.dumps({"ask": name, "id": 0, **fields})
        values = {"type": "map", "entries": [["model", {"id": self.model}], ["data", data]]}
        event = {"type": "event", "name": "data_event", "values": values}
        sent = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}
        await self.send("PATCH-DOC", {"events": [sent]})

    async def listen(self):
        begun, queued = False, np.inf
        while (text := await self.socket.read_message()) is not None:
            begun = begun or r"{\"type\":\"Begin\"" in text
            if begun and "in the queue" in text:
                queued = min(queued, time.perf_counter())
            if begun and r"{\"type\":\"Frame\"" in text:
                now = time.perf_counter()
                self.first_frames.put_nowait(np.array([now, min(now, queued)]))
                begun, queued = False, np.inf

    async def seconds_to_first_frame(self, action):
        """And to that frame or a place in the queue, whichever came first."""
        began = time.perf_counter()
        await action
        return await asyncio.wait_for(self.first_frames.get(), 120) - began

    async def leave(self):
        await self.ask("leave")
        self.socket.close()
        await self.listening


async def attend(url, number, rounds, opening):
    """Every change is one that no other student makes, so the cache is of no help."""
    rng = np.random.default_rng(number)
    await asyncio.sleep(rng.uniform(0, OPENING_SECONDS))
    student, began = Student(url), time.perf_counter()
    waits = [await student.seconds_to_first_frame(student.open(*opening))]
    for turn in range(1, rounds + 1):
        await asyncio.sleep(began + turn * CHANGE_SECONDS - time.perf_counter())
        changes = {"seed": 100 * number + turn}
        if opening[0] == "regression":
            changes["outlier_ratio"] = float(rng.choice([0.1, 0.3, 0.5, 0.7, 0.8]))
        waits.append(await student.seconds_to_first_frame(student.ask("set", changes=changes)))
    await asyncio.sleep(5)
    await student.leave()
    return waits


def megabytes(process):
    """Of the server and its workers together."""
    return sum(each.memory_info().rss for each in (process, *process.children(True))) / 1e6


async def lesson(url, process, arguments):
    while sum(each.cpu_percent(0.3) for each in (process, *process.children())) > 5:
        pass  # the workers are still importing
    memory = [megabytes(process)]
    openings = [HEAVY_PAGES[number % 3] for number in range(arguments.heavy)]
    openings += [(arguments.page, "")] * (arguments.students - len(openings))
    everyone = asyncio.gather(
        *(attend(url, number, arguments.rounds, opening) for number, opening in enumerate(openings))
    )
    while not everyone.done():
        memory.append(megabytes(process))
        await asyncio.sleep(0.5)
    waits, answers = np.moveaxis(await everyone, 2, 0)
    await asyncio.sleep(30)
    opened, changes = waits[:, 0], waits[:, 1:]
    print(f"{len(waits)} students on /{arguments.page}, but for {arguments.heavy} on heavy runs")
    print(f"Opening to first frame: median {np.median(opened):.2f} s, worst {opened.max():.2f} s")
    median, slow = np.quantile(changes, (0.5, 0.95))
    print(f"Change to first frame: median {median:.2f} s, 95th percentile {slow:.2f} s")
    print(f"Changes within 2 s: {np.sum(changes < 2)} of {changes.size}")
    for (route, _), own in zip(openings[: arguments.heavy], waits, strict=False):
        print(f"First frames on /{route}: {', '.join(f'{wait:.1f}' for wait in own)} s")
    print(f"A first frame or a place in the queue: worst {answers.max():.2f} s")
    print(f"MB: {memory[0]:.0f} at first, peak {max(memory):.0f}, after {megabytes(process):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=4, help="changes made by each student")
    parser.add_argument("--page", default="regression")
    parser.add_argument(
        "--heavy", type=int, default=3, help="students on a sweep, a million points, video"
    )
    parser.add_argument("--busy-cores", type=int, default=1, help="kept busy by other programs")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(arguments.busy_cores):
            other = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", "while True: pass"])
            )
            stack.callback(other.kill)
        url, server = stack.enter_context(lab_server())
        asyncio.run(lesson(url, psutil.Process(server.pid), arguments))


if __name__ == "__main__":
    main()
