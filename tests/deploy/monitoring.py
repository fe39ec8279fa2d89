"""A real Prometheus and Alertmanager, with a webhook on loopback in the place of a pager."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx

from tests.deploy.programs import daemon, eventually, free_address

METRICS_KEY = "for-metrics"


@contextmanager
def webhook():
    """Yields its URL, and the list of the alerts that it has been sent."""
    pages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            pages.extend(json.loads(self.rfile.read(int(self.headers["content-length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", pages
        finally:
            server.shutdown()


class Monitoring(ExitStack):
    """`labels` go on every target, as a ServiceMonitor's do."""

    def __init__(self, tool, folder, rules, labels, intervals=("1s", "250ms")):
        super().__init__()
        self.intervals = dict(zip(("scrape_interval", "evaluation_interval"), intervals, strict=True))
        self.tool, self.folder, self.rules, self.labels = tool, folder, rules, labels
        self.address, self.manager = free_address(), free_address()
        self.client = self.enter_context(httpx.Client(trust_env=False, timeout=30))

    def start(self):
        url, self.pages = self.enter_context(webhook())
        route = {"receiver": "pager", "group_by": ["..."], "group_wait": "0s", "group_interval": "200ms"}
        receiver = {"name": "pager", "webhook_configs": [{"url": url}]}
        self._daemon(
            "prometheus-alertmanager",
            f"--config.file={self._write('alertmanager.yaml', {'route': route, 'receivers': [receiver]})}",
            f"--storage.path={self.folder / 'alertmanager'}",
            f"--web.listen-address={self.manager}",
            "--cluster.listen-address=",
        )
        eventually(lambda: self.client.get(f"http://{self.manager}/-/ready").is_success, "Alertmanager")
        self.scrape()
        self.start_prometheus()

    def start_prometheus(self):
        job = {
            "job_name": "any-name",
            "authorization": {"credentials": METRICS_KEY},
            "file_sd_configs": [{"files": [str(self.folder / "targets.json")]}],
        }
        config = {
            "global": self.intervals,
            "rule_files": [str(self._write("rules.yaml", self.rules))],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [self.manager]}]}]},
            "scrape_configs": [job],
        }
        self.prometheus = self._daemon(
            "prometheus",
            f"--config.file={self._write('prometheus.yaml', config)}",
            f"--storage.tsdb.path={self.folder / 'tsdb'}",
            f"--web.listen-address={self.address}",
            # An alert that fires before Prometheus has found Alertmanager is sent again after this long.
            "--rules.alert.resend-delay=5s",
        )
        eventually(lambda: self.client.get(f"http://{self.address}/-/ready").is_success, "Prometheus")

    def scrape(self, *servers):
        targets = [f"127.0.0.1:{server.port}" for server in servers]
        self._write("targets.new", [{"targets": targets, "labels": self.labels}]).rename(
            self.folder / "targets.json"
        )

    def get(self, path, **parameters):
        response = self.client.get(f"http://{self.address}/api/v1/{path}", params=parameters)
        assert response.is_success, response.text
        return response.json()["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]

    def firing(self, name):
        """The text of each alert of this name, by asset."""
        alerts = [a for a in self.get("alerts")["alerts"] if a["labels"]["alertname"] == name]
        return {a["labels"].get("asset_id"): a["annotations"]["summary"] for a in alerts}

    def paged(self, name, asset_id, status="firing"):
        wanted = (name, asset_id, status)
        return [
            p
            for p in self.pages
            if (p["labels"]["alertname"], p["labels"].get("asset_id"), p["status"]) == wanted
        ]

    def catch_up(self, *servers):
        """Wait until all that these replicas hold now has been scraped, and the rules have run on it."""
        now = time.time()
        for server in servers:
            scraped = f'timestamp(wearline_model_info{{instance="127.0.0.1:{server.port}"}}) > {now}'
            eventually(lambda scraped=scraped: self.query(scraped), "a scrape")
        for _ in range(2):
            before = self._evaluated()
            eventually(lambda before=before: self._evaluated() != before, "an evaluation")

    def _evaluated(self):
        return next(
            g["lastEvaluation"] for g in self.get("rules")["groups"] if g["name"] == "wearline-assets"
        )

    def _daemon(self, program, *arguments):
        return self.enter_context(daemon(self.folder / f"{program}.log", self.tool(program), *arguments))

    def _write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return self.folder / name
