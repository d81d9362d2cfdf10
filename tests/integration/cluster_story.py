"""What `test_cluster.py` runs inside a network namespace that has loopback alone. It prints what happened."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.rig import Rig, Scene, free_port, images_of, until

BETIMES = [sys.executable, "-m", "betimes"]


def start_node(rig, name, *arguments):
    log = rig.folder / f"{name}.log"
    node = psutil.Popen([*BETIMES, "node", *arguments], stdout=log.open("w"), stderr=subprocess.STDOUT)

    def kill():
        with suppress(psutil.NoSuchProcess):
            for process in [*node.children(recursive=True), node]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    rig.callback(kill)
    until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, 90)
    assert node.poll() is None, log.read_text()
    return node, kill


def workers(node, title):
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (title in " ".join(process.cmdline()))
    return found


def scan(*options):
    return subprocess.Popen(
        [*BETIMES, "scan", "archive", "--json", *options], stdout=subprocess.PIPE, text=True
    )


def scanning(nodes, head):
    alone = scan().communicate()[0]
    subprocess.run(
        [*BETIMES, "index", "archive/1.mp4", "-o", "index", "--cluster", head], stdout=sys.stderr, check=True
    )
    searched = subprocess.check_output([*BETIMES, "search", "index", "--json"], text=True)
    disturbed = scan("--cluster", head)
    until(lambda: workers(nodes[1], "ray::_scan"))[0].kill()
    after_a_kill = disturbed.communicate()[0]

    cut_short, journals = scan("--cluster", head), Path(os.environ["BETIMES_CACHE"], "scans")
    first = json.loads(cut_short.stdout.readline())
    cut_short.send_signal(signal.SIGKILL)
    cut_short.wait()
    # Were the finished file read again, it would now be an error.
    file = Path(first["source"])
    state = file.stat()
    file.write_bytes(bytes(state.st_size))
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))
    resumed = scan("--cluster", head)
    return {
        "alone": alone,
        "searched": searched,
        "after_a_kill": after_a_kill,
        "resumed": resumed.communicate()[0],
        "statuses": [disturbed.returncode, resumed.returncode],
        "journals_left": len(list(journals.iterdir())),
    }


def watching(rig, nodes, kills, head, fall):
    scene = Scene(fall[0])
    camera = rig.receiver(scene)
    settings = rig.settings(f'[[cameras]]\nname = "hall"\nsource = "http://{camera.host}/video"\n')
    watcher = rig.watch(settings, "--cluster", head)
    watcher.wait_until_watching()
    scene.play(fall)
    until(lambda: watcher.alerts("confirmed"))
    picture = watcher.request("GET", "api/picture", params={"camera": "hall"}).content
    (at,) = [at for at, node in enumerate(nodes) if workers(node, "ray::Worker")]
    kills[at]()
    until(lambda: "starting again" in watcher.log, 60)
    until(lambda: workers(nodes[1 - at], "ray::Worker"), 60)
    watcher.wait_until_watching()
    lying = watcher.samples()["frames_analysed_total", None]
    until(lambda: watcher.samples()["frames_analysed_total", None] > lying + 125)
    scene.play(fall[::-1])
    until(lambda: watcher.alerts("ended"))
    return {"watched": watcher.alerts(), "picture": picture[:2].hex(), "watch_status": watcher.stop()}


def packets_with_no_route():
    """Anything sent to an address beyond loopback counts here."""
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    return int(dict(zip(names, values, strict=True))["OutNoRoutes"])


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with Rig(Path.cwd()) as made:
        port = free_port()
        address = f"127.0.0.1:{port}"
        start_node(made, "head", "--port", str(port), "--cores", "0")
        both, killers = zip(*(start_node(made, name, address, "--cores", "1") for name in "ab"), strict=True)
        story = scanning(both, address) | watching(made, both, killers, address, images_of(Path(sys.argv[1])))
    print(json.dumps(story | {"packets_with_no_route": packets_with_no_route()}))
