"""Safe Ray clusters for tests, and ways to see what they open and ask for."""

import ipaddress
import os
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil

from phototrace_app.compute.cluster import cluster
from phototrace_app.compute.ray_node import PrivateNode


class LoopbackCluster:
    def __init__(self, address):
        self.address = address
        self.nodes = []

    def add_node(self, cpus=1):
        node = PrivateNode(cpus, head=self.address)
        self.nodes.append(node)
        node.wait()

    def kill_node(self):
        """Kills every process of the node added last, with no warning to the cluster."""
        self.nodes.pop().stop()


@contextmanager
def loopback_cluster(head_cpus=1, node_cpus=(1,)):
    """A head and, by default, one more node. This process joins it, and so do commands run meanwhile."""
    import ray

    quick_to_notice_a_dead_node = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "300"}
    with patch.dict(os.environ, quick_to_notice_a_dead_node), cluster(head_cpus):
        nodes = LoopbackCluster(ray.get_runtime_context().gcs_address)
        try:
            for cpus in node_cpus:
                nodes.add_node(cpus)
            os.environ["RAY_ADDRESS"] = nodes.address
            yield nodes
        finally:
            while nodes.nodes:
                nodes.kill_node()


@contextmanager
def recording_proxy():
    """Yields proxy variables for a command, and the list of requests that it tried. None is passed on."""
    requests = []

    class Recorder(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode().strip())
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        variables = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
        try:
            yield variables | {name.upper(): value for name, value in variables.items()}, requests
        finally:
            server.shutdown()


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def open_beyond_loopback(processes):
    """The sockets of these processes that listen on, or lead to, anything but loopback.

    Of the tests' own process only the listening ones count: an earlier test may have downloaded a model.
    """
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections():
                if connection.raddr and process.pid == os.getpid():
                    continue
                address = ipaddress.ip_address((connection.raddr or connection.laddr).ip)
                if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
                    found.append((process.name(), connection.laddr, connection.raddr))
    return found


def survivors(processes, seconds=0):
    """Those still running after a wait of at most `seconds`."""

    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (left := [process for process in processes if running(process)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left
