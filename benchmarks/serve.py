"""The served page: how soon a label shows, how zooming feels, and many phones at once."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

import driftkeep as dk
from benchmarks import days
from benchmarks.harness import Figure
from driftkeep.simulated import wearer

TITLE = "The served page"
METHOD = (
    "`driftkeep serve` in a process of its own, with headless Chromium at 1280 by 860 pixels and "
    "no GPU on the same cores. The day is MotionSense's recordings end to end, six axes at 50 Hz; "
    "the week is that day seven times. The model knows its first hour. A label's time runs from "
    "the key press until the new timeline is drawn, and includes the save. The phones are "
    "simulated, and each sends Sensor Logger's message once a second for 20 s."
)
PHONES, SECONDS = 50, 20
LABEL = """key => new Promise(done => {
    const stage = document.getElementById("stage");
    const was = stage.dataset.version, began = performance.now();
    new MutationObserver(() => stage.dataset.version !== was && done(performance.now() - began))
        .observe(stage, {attributes: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""
ZOOM = """async () => {
    const stage = document.getElementById("stage"), frames = [];
    for (let last = await new Promise(requestAnimationFrame); frames.length < 90; ) {
        const deltaY = frames.length < 45 ? -100 : 100;
        stage.dispatchEvent(new WheelEvent("wheel", {deltaY, clientX: 500}));
        frames.push(-last + (last = await new Promise(requestAnimationFrame)));
    }
    const asked = performance.getEntriesByType("resource");
    return [frames, asked.filter(own => own.name.includes("/signal")).map(own => own.duration)];
}"""


@contextmanager
def serving(folder, *files):
    """The server's address, a client and its process, once all is answered."""
    command = [
        sys.executable,
        "-m",
        "driftkeep",
        "serve",
        *files,
        "--model",
        "me.dk",
        "--port",
        "0",
    ]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            base, token = address.split("/?token=")
            how = {"params": {"token": token}, "timeout": 120, "trust_env": False}
            with httpx.Client(base_url=base, **how) as client:
                settle(client)
                yield address, client, process
        finally:
            process.kill()


def settle(client):
    while client.get("/api/state").json()["busy"]:
        time.sleep(0.25)


def cpu(process):
    return sum(process.cpu_times()[:2])


def browser_cpu():
    own = psutil.Process().children(recursive=True)
    return sum(cpu(process) for process in own if "chrom" in process.name())


@contextmanager
def page(address):
    with sync_playwright() as driver:
        offline = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab = browser.new_page(viewport={"width": 1280, "height": 860})
        tab.goto(address)
        tab.wait_for_selector("#suggestions button")
        yield tab
        browser.close()


def spread(milliseconds):
    return f"median {np.median(milliseconds):.0f} ms, longest {max(milliseconds):.0f} ms"


def labelling(folder):
    with serving(folder, "day.parquet") as (address, client, process), page(address) as tab:
        for what, keys in (("the whole day", "s0"), ("a few minutes", "s")):
            waits, work = [], []
            for _ in range(3):
                for key in keys:
                    tab.keyboard.press(key)
                tab.wait_for_timeout(1000)
                began = cpu(process) + browser_cpu()
                waits.append(tab.evaluate(LABEL, "1"))
                work.append(1000 * (cpu(process) + browser_cpu() - began))
                settle(client)
                tab.wait_for_timeout(700)
            beside = f"CPU time of server and browser: {spread(work)}"
            yield Figure(
                f"From a label to the timeline, with {what} on screen", spread(waits), beside
            )
        client.post("/api/undo")
        began = cpu(process)
        settle(client)
        yield Figure("Answering the whole day anew, meanwhile", f"{cpu(process) - began:.1f} CPU-s")


def zooming(folder):
    with serving(folder, "week.parquet") as (address, _, process), page(address) as tab:
        tab.wait_for_timeout(1000)
        began = browser_cpu()
        frames, requests = tab.evaluate(ZOOM)
        work = 1000 * (browser_cpu() - began) / len(frames)
        yield Figure(
            "Zooming from a week to a second and back",
            f"a frame: {spread(frames)}; {work:.0f} ms of the browser's CPU time",
            f"new detail: {spread(requests)}; server: {process.memory_info().rss >> 20} MiB",
        )


def messages(number):
    rows = wearer([("walking", SECONDS)], seed=number, person=number).drop("label")
    for second in rows.iter_slices(50):
        payload = [
            {
                "name": name,
                "time": int((1.7e9 + at) * 1e9),
                "values": dict(zip("xyz", xyz, strict=True)),
            }
            for at, *values in second.rows()
            for name, xyz in (
                ("totalacceleration", [9.81 * value for value in values[:3]]),
                ("gyroscope", values[3:]),
            )
        ]
        yield json.dumps({"sessionId": "s", "deviceId": f"phone {number}", "payload": payload})


def phones(folder):
    bodies = [list(messages(number)) for number in range(PHONES)]
    with serving(folder) as (_, client, process), ThreadPoolExecutor(PHONES) as pool:
        start, began = time.perf_counter() + 0.5, cpu(process)

        def push(number):
            for second, body in enumerate(bodies[number]):
                time.sleep(max(0, (due := start + second + number / PHONES) - time.perf_counter()))
                answers = client.post("/api/samples", content=body).json()["answers"]
                yield 1000 * (time.perf_counter() - due), len(answers)

        waits, answers = np.concatenate(list(pool.map(lambda n: list(push(n)), range(PHONES)))).T
        yield Figure(
            f"{PHONES} phones at 50 Hz: from a push to its answer",
            f"{spread(waits)}; {np.mean(waits < 1000):.1%} in time; {answers.sum():.0f} windows",
            "the next push is due in 1,000 ms",
            f"{(cpu(process) - began) / SECONDS:.0%} of one core",
        )


def load():
    """The times above stretch wherever this is over the number of cores."""
    return Figure("The machine's load, over the last five minutes", f"{psutil.getloadavg()[1]:.1f}")


def measure():
    with tempfile.TemporaryDirectory() as folder:
        day, model = days.one_recording(), dk.Recognizer()
        model.learn(day.head(3600 * days.RATE))
        model.save(Path(folder, "me.dk"))
        yield from phones(folder)
        (day := day.drop("label")).write_parquet(Path(folder, "day.parquet"), compression="lz4")
        yield from labelling(folder)
        schema, how = day.to_arrow().schema, {"compression": "none", "use_dictionary": False}
        with pq.ParquetWriter(Path(folder, "week.parquet"), schema, **how) as file:
            for number in range(7):
                file.write_table(day.with_columns(day["time"] + 86400 * number).to_arrow())
        yield from zooming(folder)
    yield load()
